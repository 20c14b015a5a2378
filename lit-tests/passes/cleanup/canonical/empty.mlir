// RUN: terrace-opt %s --canonicalize | FileCheck %s

// An unspecified element is not loaded, unless its index needs a check.
// CHECK-LABEL: @unspecified
// CHECK: %[[ZERO:.*]] = arith.constant 0.0
// CHECK: %[[ANY:.*]] = graph.extract %{{.*}}[%arg0]
// CHECK: return %[[ZERO]], %[[ANY]]
func.func @unspecified(%i: index) -> (f32, f32) {
  %empty = structured.empty [4] : tensor<4xf32>
  %first = graph.extract %empty[0] : tensor<4xf32>
  %any = graph.extract %empty[%i] : tensor<4xf32>
  return %first, %any : f32, f32
}
