// RUN: terrace-opt %s --fuse | FileCheck %s
// RUN: %check-pass %s --fuse

// The sizes are traced through the product and the sum.
// CHECK-LABEL: @keeps_a_dimension
// CHECK-NOT: graph.reshape
func.func @keeps_a_dimension(%x: tensor<?x?x3xf32>, %w: tensor<3x2xf32>, %zero: f32) -> tensor<?x?x1xf32> {
  %n = graph.dim %x, 0 : tensor<?x?x3xf32>
  %m = graph.dim %x, 1 : tensor<?x?x3xf32>
  %p = graph.contract %x, %w batch [] x [] over [2] x [0] : (tensor<?x?x3xf32>, tensor<3x2xf32>) -> tensor<?x?x2xf32>
  %s = graph.reduce %p from %zero over [2] : tensor<?x?x2xf32> -> tensor<?x?xf32> combine graph.add
  %r = graph.reshape %s to [%n, %m, 1] : tensor<?x?xf32> -> tensor<?x?x1xf32>
  %y = graph.neg %r : tensor<?x?x1xf32>
  return %y : tensor<?x?x1xf32>
}

// CHECK-LABEL: @splits_heads
// CHECK-NOT: graph.reshape
// CHECK: graph.extract %arg0[%{{.*}}, %{{.*}}, %{{.*}} * 3 + %{{.*}}]
func.func @splits_heads(%x: tensor<?x?x6xf32>) -> tensor<?x?x2x3xf32> {
  %n = graph.dim %x, 0 : tensor<?x?x6xf32>
  %m = graph.dim %x, 1 : tensor<?x?x6xf32>
  %r = graph.reshape %x to [%n, %m, 2, 3] : tensor<?x?x6xf32> -> tensor<?x?x2x3xf32>
  %y = graph.neg %r : tensor<?x?x2x3xf32>
  return %y : tensor<?x?x2x3xf32>
}

// CHECK-LABEL: @exchanges_sizes
// CHECK: graph.reshape
func.func @exchanges_sizes(%x: tensor<?x?xf32>) -> tensor<?x?x1xf32> {
  %n = graph.dim %x, 0 : tensor<?x?xf32>
  %m = graph.dim %x, 1 : tensor<?x?xf32>
  %r = graph.reshape %x to [%m, %n, 1] : tensor<?x?xf32> -> tensor<?x?x1xf32>
  %y = graph.neg %r : tensor<?x?x1xf32>
  return %y : tensor<?x?x1xf32>
}

// CHECK-LABEL: @moves_a_factor
// CHECK: graph.reshape
func.func @moves_a_factor(%x: tensor<?x6xf32>) -> tensor<?x3xf32> {
  %n = graph.dim %x, 0 : tensor<?x6xf32>
  %r = graph.reshape %x to [%n * 2, 3] : tensor<?x6xf32> -> tensor<?x3xf32>
  %y = graph.neg %r : tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
