// RUN: terrace-opt %s --split-phases | FileCheck %s
// RUN: %check-pass %s --split-phases --check-dynamic-size 0
// RUN: %check-pass %s --split-phases --check-dynamic-size 1
// RUN: %check-pass %s --split-phases --check-dynamic-size 6

// The taps of a mirrored constant are constants.
// CHECK-LABEL: @mirrored
// CHECK-DAG: dense<{{\[\[\[5]], \[\[3]], \[\[1]]]}}>
// CHECK-DAG: dense<{{\[\[\[4]], \[\[2]]]}}>
// CHECK: graph.pad {{.*}} interior [0, 0, 0]
// CHECK: graph.convolution
// CHECK: graph.update {{.*}}[0, 0, 0] strides [1, 2, 1]
// CHECK: graph.convolution
// CHECK: graph.update {{.*}}[0, 1, 0] strides [1, 2, 1]
// CHECK-NOT: graph.convolution
func.func @mirrored(%x: tensor<2x?x1xi32>) -> tensor<2x?x1xi32> {
  %zero = graph.constant 0 : i32
  %w = graph.constant dense<[[[1]], [[2]], [[3]], [[4]], [[5]]]> : tensor<5x1x1xi32>
  %k = graph.reverse %w dims [0] : tensor<5x1x1xi32>
  %p = graph.pad %x with %zero low [0, 3, 0] high [0, 1, 0] interior [0, 1, 0] : tensor<2x?x1xi32> -> tensor<2x?x1xi32>
  %y = graph.convolution %p, %k strides [1] dilations [1] groups 1 : (tensor<2x?x1xi32>, tensor<5x1x1xi32>) -> tensor<2x?x1xi32>
  return %y : tensor<2x?x1xi32>
}

// The image is cut, one phase in three meets no tap, and the other dimension keeps its stride.
// CHECK-LABEL: @short_kernel
// CHECK-COUNT-2: graph.convolution {{.*}} strides [1, 2] dilations [1, 2] groups 2
// CHECK-NOT: graph.convolution
func.func @short_kernel(%x: tensor<1x4x7x4xi32>, %k: tensor<2x2x2x6xi32>) -> tensor<1x7x3x6xi32> {
  %zero = graph.constant 0 : i32
  %p = graph.pad %x with %zero low [0, 0, 2, 0] high [0, 1, 0, 0] interior [0, 2, 0, 0] : tensor<1x4x7x4xi32> -> tensor<1x11x9x4xi32>
  %s = graph.slice %p[0, 2, 1, 0] sizes [1, 8, 8, 4] strides [1, 1, 1, 1] : tensor<1x11x9x4xi32> -> tensor<1x8x8x4xi32>
  %y = graph.convolution %s, %k strides [1, 2] dilations [1, 2] groups 2 : (tensor<1x8x8x4xi32>, tensor<2x2x2x6xi32>) -> tensor<1x7x3x6xi32>
  return %y : tensor<1x7x3x6xi32>
}

// The gaps are not zero, and the window strides along them.
// CHECK-LABEL: @declined
// CHECK-NOT: graph.update
func.func @declined(%x: tensor<1x4x1xi32>, %k: tensor<3x1x1xi32>) -> (tensor<1x5x1xi32>, tensor<1x2x1xi32>) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %p = graph.pad %x with %one low [0, 0, 0] high [0, 0, 0] interior [0, 1, 0] : tensor<1x4x1xi32> -> tensor<1x7x1xi32>
  %y = graph.convolution %p, %k strides [1] dilations [1] groups 1 : (tensor<1x7x1xi32>, tensor<3x1x1xi32>) -> tensor<1x5x1xi32>
  %q = graph.pad %x with %zero low [0, 0, 0] high [0, 0, 0] interior [0, 1, 0] : tensor<1x4x1xi32> -> tensor<1x7x1xi32>
  %z = graph.convolution %q, %k strides [3] dilations [1] groups 1 : (tensor<1x7x1xi32>, tensor<3x1x1xi32>) -> tensor<1x2x1xi32>
  return %y, %z : tensor<1x5x1xi32>, tensor<1x2x1xi32>
}
