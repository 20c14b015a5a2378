// RUN: terrace-opt %s --fuse | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize --elide-copies

// CHECK-LABEL: @stencil
// CHECK:     structured.generate
// CHECK-NOT: structured.generate
func.func @stencil(%x: tensor<40xf32>) -> tensor<40xf32> {
  %left = graph.slice %x[0] sizes [38] strides [1] : tensor<40xf32> -> tensor<38xf32>
  %right = graph.slice %x[2] sizes [38] strides [1] : tensor<40xf32> -> tensor<38xf32>
  %sum = graph.add %left, %right : tensor<38xf32>
  %r = graph.update %x[1] strides [1] with %sum : tensor<38xf32> into tensor<40xf32>
  return %r : tensor<40xf32>
}

// CHECK-LABEL: @read_afterwards
// CHECK: structured.generate
// CHECK: graph.update
// CHECK: structured.generate
func.func @read_afterwards(%x: tensor<40xf32>, %new: tensor<8xf32>) -> (tensor<40xf32>, tensor<8xf32>) {
  %old = graph.slice %x[1] sizes [8] strides [1] : tensor<40xf32> -> tensor<8xf32>
  %r = graph.update %x[1] strides [1] with %new : tensor<8xf32> into tensor<40xf32>
  %change = graph.sub %new, %old : tensor<8xf32>
  return %r, %change : tensor<40xf32>, tensor<8xf32>
}
