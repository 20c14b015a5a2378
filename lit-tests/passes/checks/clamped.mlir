// RUN: terrace-opt %s --insert-checks | FileCheck %s
// RUN: %check-pass %s --insert-checks --check-trials 8

// CHECK-LABEL: func.func @slice
// CHECK-NOT: scan.assert
// CHECK: %[[CAPPED:.*]] = graph.min
// CHECK-NEXT: %[[OFFSET:.*]] = graph.max %[[CAPPED]]
// CHECK-NEXT: graph.slice %{{.*}}[%[[OFFSET]]] sizes
func.func @slice(%x: tensor<4xf32>, %i: index) -> tensor<2xf32> {
  %window = graph.slice %x[%i - 1] clamped sizes [2] strides [2] : tensor<4xf32> -> tensor<2xf32>
  return %window : tensor<2xf32>
}

// No offset helps a window that is too large.
// CHECK-LABEL: func.func @update
// CHECK: scan.assert
// CHECK: graph.update %{{.*}}] strides
func.func @update(%x: tensor<?xf32>, %window: tensor<3xf32>, %i: index) -> tensor<?xf32> {
  %y = graph.update %x[%i] clamped strides [1] with %window : tensor<3xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @already_inside
// CHECK-NEXT: scan.for %[[I:.*]] = 0 to 3
// CHECK-NEXT: graph.slice %{{.*}}[%[[I]]] sizes
func.func @already_inside(%x: tensor<4xf32>, %start: tensor<2xf32>) -> tensor<2xf32> {
  %last = scan.for %i = 0 to 3 state(%s = %start : tensor<2xf32>) {
    %window = graph.slice %x[%i] clamped sizes [2] strides [1] : tensor<4xf32> -> tensor<2xf32>
    scan.yield %window : tensor<2xf32>
  }
  return %last : tensor<2xf32>
}
