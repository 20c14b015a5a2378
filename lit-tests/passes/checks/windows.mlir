// RUN: terrace-opt %s --insert-checks -o %t
// RUN: FileCheck %s --input-file %t
// RUN: %check-pass %s --insert-checks --check-failures=keep --check-trials 8

// The assertion is exact, and does not overflow.
// DEFINE: %{strided} = terrace run %t --backend interp --entry strided --input '[0, 1, 2, 3, 4, 5, 6]'
// RUN: %{strided} --input 0 --input 3 | FileCheck %s --check-prefix FITS
// RUN: %{strided} --input 7 --input 0
// RUN: not %{strided} --input 1 --input 3 2>&1 | FileCheck %s --check-prefix FAILS
// RUN: not %{strided} --input 8 --input 0 2>&1 | FileCheck %s --check-prefix FAILS
// RUN: not %{strided} --input 0 --input 6148914691236517207 2>&1 | FileCheck %s --check-prefix FAILS
// RUN: not %{strided} --input 9223372036854775807 --input 2 2>&1 | FileCheck %s --check-prefix FAILS
// FITS: [0, 3, 6]
// FAILS: the window does not fit

// CHECK-LABEL: func.func @strided
// CHECK: scan.assert
// CHECK-NEXT: graph.slice
func.func @strided(%x: tensor<?xi32>, %first: index, %count: index) -> tensor<?xi32> {
  %window = graph.slice %x[%first] sizes [%count] strides [3] : tensor<?xi32> -> tensor<?xi32>
  return %window : tensor<?xi32>
}

// Only the end that is in doubt is compared.
// CHECK-LABEL: func.func @one_too_far
// CHECK: scan.for
// CHECK-NOT: graph.compare le
// CHECK: %[[BELOW:.*]] = graph.compare lt
// CHECK-NEXT: scan.assert %[[BELOW]], "index out of range"
func.func @one_too_far(%x: tensor<4xf32>, %start: f32) -> f32 {
  %last = scan.for %i = 0 to 4 state(%s = %start : f32) {
    %v = graph.extract %x[%i + 1] : tensor<4xf32>
    scan.yield %v : f32
  }
  return %last : f32
}

// `%n + 4` may wrap, so the loop's bounds prove nothing.
// CHECK-LABEL: func.func @wrapping_bound
// CHECK: scan.for
// CHECK: scan.assert %{{.*}}, "index out of range"
func.func @wrapping_bound(%x: tensor<4xf32>, %n: index, %start: f32) -> f32 {
  %last = scan.for %i = %n to %n + 4 state(%s = %start : f32) {
    %v = graph.extract %x[%i - %n] : tensor<4xf32>
    scan.yield %v : f32
  }
  return %last : f32
}

// CHECK-LABEL: func.func @gather
// CHECK: scan.assert %{{.*}}, "index out of range: the window
// CHECK-NEXT: graph.gather
func.func @gather(%x: tensor<?xf32>, %at: tensor<3xi32>) -> tensor<3x2xf32> {
  %windows = graph.gather %x at %at axes [0] sizes [2] : tensor<?xf32>, tensor<3xi32> -> tensor<3x2xf32>
  return %windows : tensor<3x2xf32>
}
