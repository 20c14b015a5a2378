// RUN: terrace-opt %s --insert-checks --fuse --bufferize --vectorize='width=32' | FileCheck %s
// RUN: %check-pass %s --insert-checks --fuse --bufferize --vectorize='width=32'

// The integers of a gather are clamped in vectors, if their type has the limit and they keep their order as indices.

// CHECK-LABEL: @in_vectors
// CHECK: graph.min {{.*}} : vector<8xi32>
// CHECK: graph.max {{.*}} : vector<8xi32>
func.func @in_vectors(%table: tensor<10xf32>, %at: tensor<32xi32>) -> tensor<32x1xf32> {
  %rows = graph.gather %table at %at axes [0] sizes [1] : tensor<10xf32>, tensor<32xi32> -> tensor<32x1xf32>
  %r = graph.exp %rows : tensor<32x1xf32>
  return %r : tensor<32x1xf32>
}

// CHECK-LABEL: @limit_is_too_large
// CHECK-NOT: graph.min {{.*}} : vector
func.func @limit_is_too_large(%table: tensor<300xf32>, %at: tensor<32xi8>) -> tensor<32x1xf32> {
  %rows = graph.gather %table at %at axes [0] sizes [1] : tensor<300xf32>, tensor<32xi8> -> tensor<32x1xf32>
  %r = graph.exp %rows : tensor<32x1xf32>
  return %r : tensor<32x1xf32>
}
