// RUN: terrace-opt %s --fuse | FileCheck %s
// RUN: %check-pass %s --fuse

// The transpose brings the channels together, so it is stored.
// CHECK-LABEL: @channels_first
// CHECK: structured.generate {{.*}} -> tensor<2x9x3xf32>
// CHECK: structured.generate {{.*}} reduce
// CHECK-NOT: structured.generate
func.func @channels_first(%x: tensor<2x3x9xf32>, %w: tensor<2x3x4xf32>) -> tensor<2x8x4xf32> {
  %t = graph.transpose %x dims [0, 2, 1] : tensor<2x3x9xf32> -> tensor<2x9x3xf32>
  %y = graph.convolution %t, %w strides [1] dilations [1] groups 1 : (tensor<2x9x3xf32>, tensor<2x3x4xf32>) -> tensor<2x8x4xf32>
  return %y : tensor<2x8x4xf32>
}

// CHECK-LABEL: @channels_stay_last
// CHECK-NOT: -> tensor<2x9x3xf32>
// CHECK: structured.generate {{.*}} reduce
// CHECK-NOT: structured.generate
func.func @channels_stay_last(%x: tensor<9x2x3xf32>, %w: tensor<2x3x4xf32>) -> tensor<2x8x4xf32> {
  %t = graph.transpose %x dims [1, 0, 2] : tensor<9x2x3xf32> -> tensor<2x9x3xf32>
  %y = graph.convolution %t, %w strides [1] dilations [1] groups 1 : (tensor<2x9x3xf32>, tensor<2x3x4xf32>) -> tensor<2x8x4xf32>
  return %y : tensor<2x8x4xf32>
}
