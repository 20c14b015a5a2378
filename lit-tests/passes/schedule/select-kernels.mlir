// RUN: terrace-opt %s --fuse --bufferize --select-kernels=min-work=24 | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize --select-kernels=min-work=24

// CHECK-LABEL: @transposed_product
// CHECK: buffer.contract [3, 5, 4] {{.*}} by [1, 0, 3], {{.*}} by [0, 1, 5] into {{.*}} by [5, 1, 0]
func.func @transposed_product(%a: tensor<4x3xf32>, %b: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %t = graph.transpose %a dims [1, 0] : tensor<4x3xf32> -> tensor<3x4xf32>
  %c = graph.contract %t, %b batch [] x [] over [1] x [0] : (tensor<3x4xf32>, tensor<4x5xf32>) -> tensor<3x5xf32>
  return %c : tensor<3x5xf32>
}

// CHECK-LABEL: @dynamic
// CHECK: buffer.contract
func.func @dynamic(%a: tensor<?x?xf64>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %y = graph.contract %a, %x batch [] x [] over [1] x [0] : (tensor<?x?xf64>, tensor<?xf64>) -> tensor<?xf64>
  return %y : tensor<?xf64>
}

// CHECK-LABEL: @convolution
// CHECK: buffer.contract [1, 4, 5, 3, 2] {{.*}} by [0, 4, 0, 2, 1],
func.func @convolution(%image: tensor<1x9x2xf32>, %kernel: tensor<3x2x5xf32>) -> tensor<1x4x5xf32> {
  %y = graph.convolution %image, %kernel strides [2] dilations [1] groups 1
      : (tensor<1x9x2xf32>, tensor<3x2x5xf32>) -> tensor<1x4x5xf32>
  return %y : tensor<1x4x5xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: buffer.contract [1, 16, 17, 2, 1] {{.*}} by [0, 17, 1, 17, 0], {{.*}} by [0, 0, 1, 17, 0]
func.func @depthwise(%image: tensor<1x17x17xf32>, %kernel: tensor<2x1x17xf32>) -> tensor<1x16x17xf32> {
  %y = graph.convolution %image, %kernel strides [1] dilations [1] groups 17
      : (tensor<1x17x17xf32>, tensor<2x1x17xf32>) -> tensor<1x16x17xf32>
  return %y : tensor<1x16x17xf32>
}

// CHECK-LABEL: @few_channels
// CHECK-NOT: buffer.contract
func.func @few_channels(%image: tensor<1x17x3xf32>, %kernel: tensor<2x1x3xf32>) -> tensor<1x16x3xf32> {
  %y = graph.convolution %image, %kernel strides [1] dilations [1] groups 3
      : (tensor<1x17x3xf32>, tensor<2x1x3xf32>) -> tensor<1x16x3xf32>
  return %y : tensor<1x16x3xf32>
}

// Too small, no factor used twice, and integers.
// CHECK-LABEL: @declined
// CHECK-NOT: buffer.contract
func.func @declined(%a: tensor<2x2xf32>, %x: tensor<99xf32>, %n: tensor<9x9xi32>) -> (tensor<2x2xf32>, tensor<f32>, tensor<9x9xi32>) {
  %0 = graph.contract %a, %a batch [] x [] over [1] x [0] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = graph.contract %x, %x batch [] x [] over [0] x [0] : (tensor<99xf32>, tensor<99xf32>) -> tensor<f32>
  %2 = graph.contract %n, %n batch [] x [] over [1] x [0] : (tensor<9x9xi32>, tensor<9x9xi32>) -> tensor<9x9xi32>
  return %0, %1, %2 : tensor<2x2xf32>, tensor<f32>, tensor<9x9xi32>
}
