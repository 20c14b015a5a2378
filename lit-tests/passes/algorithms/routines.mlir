// RUN: terrace-opt %s --canonicalize --call-routines | FileCheck %s
// RUN: %check-pass %s --canonicalize --call-routines

// CHECK-LABEL: @large
// CHECK: buffer.routine "cholesky_f32"[1, 20, 416]
// CHECK: buffer.routine "lu_f64"[6, %{{.*}}, 9, %{{.*}} * 24 + 256]
// CHECK: buffer.routine "triangular_solve_f32"[1, 20, 20, 0, 1, 0]
func.func @large(%a: tensor<20x20xf16>, %b: tensor<2x3x?x9xf64>, %c: tensor<20x20xf32>)
    -> (tensor<20x20xf16>, tensor<2x3x?xi64>, tensor<20x20xf32>) {
  %l = graph.cholesky %a : tensor<20x20xf16>
  %r:3 = graph.lu %b : tensor<2x3x?x9xf64>
  %x = graph.triangular_solve %c, %c transposed : tensor<20x20xf32>, tensor<20x20xf32>
  return %l, %r#2, %x : tensor<20x20xf16>, tensor<2x3x?xi64>, tensor<20x20xf32>
}

// CHECK-LABEL: @small
// CHECK-NEXT: graph.cholesky
func.func @small(%a: tensor<?x4x4xf64>) -> tensor<?x4x4xf64> {
  %l = graph.cholesky %a : tensor<?x4x4xf64>
  return %l : tensor<?x4x4xf64>
}
