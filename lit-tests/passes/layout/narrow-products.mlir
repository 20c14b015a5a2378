// RUN: terrace-opt %s --narrow-products | FileCheck %s
// RUN: terrace-opt %s --narrow-products --decompose --fuse --bufferize --select-kernels=min-work=0 \
// RUN:   | FileCheck %s --check-prefix=KERNEL
// RUN: %check-pass %s --narrow-products --check-dynamic-size 0
// RUN: %check-pass %s --narrow-products --decompose --fuse --bufferize --select-kernels=min-work=0 --check-dynamic-size 5

// The weights' sums are a constant.
// CHECK-LABEL: @zero_point
// CHECK: graph.constant dense<[-2, 4, 254]> : tensor<3xi32>
// CHECK-NOT: graph.sub
// CHECK: graph.contract
// CHECK-NOT: graph.reduce
// CHECK: graph.sub
// KERNEL-LABEL: @zero_point
// KERNEL: buffer.contract
func.func @zero_point(%x: tensor<?x4xui8>, %zero: ui8) -> tensor<?x3xi32> {
  %w = graph.constant dense<[[1, 1, 127], [-128, 1, 127], [127, 1, 0], [-2, 1, 0]]> : tensor<4x3xi8>
  %n = graph.dim %x, 0 : tensor<?x4xui8>
  %zeros = graph.broadcast %zero to [%n, 4] dims [] : ui8 -> tensor<?x4xui8>
  %z = graph.convert %zeros : tensor<?x4xui8> to tensor<?x4xi32>
  %wide = graph.convert %x : tensor<?x4xui8> to tensor<?x4xi32>
  %a = graph.sub %wide, %z : tensor<?x4xi32>
  %b = graph.convert %w : tensor<4x3xi8> to tensor<4x3xi32>
  %y = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<?x4xi32>, tensor<4x3xi32>) -> tensor<?x3xi32>
  return %y : tensor<?x3xi32>
}

// One factor becomes unsigned, and both get a depth of a multiple of four that is innermost.
// CHECK-LABEL: @both_signed
// CHECK: graph.xor
// CHECK-COUNT-2: graph.update
// KERNEL-LABEL: @both_signed
// KERNEL: buffer.contract
func.func @both_signed(%x: tensor<2x3x?xi8>, %w: tensor<2x?x7xi8>) -> tensor<2x3x7xi32> {
  %a = graph.convert %x : tensor<2x3x?xi8> to tensor<2x3x?xi32>
  %b = graph.convert %w : tensor<2x?x7xi8> to tensor<2x?x7xi32>
  %y = graph.contract %a, %b batch [0] x [0] over [2] x [1] : (tensor<2x3x?xi32>, tensor<2x?x7xi32>) -> tensor<2x3x7xi32>
  return %y : tensor<2x3x7xi32>
}

// The image is padded with its zero point.
// CHECK-LABEL: @convolution
// CHECK: graph.pad %{{.*}} with %{{.*}} : tensor<1x6x8xui8> -> tensor<1x8x8xui8>
// KERNEL-LABEL: @convolution
// KERNEL: buffer.contract
func.func @convolution(%x: tensor<1x6x8xui8>, %w: tensor<3x4x6xi8>, %zw: tensor<6xi8>) -> tensor<1x3x6xi32> {
  %zx = graph.constant dense<200> : tensor<1x6x8xi32>
  %none = graph.constant 0 : i32
  %wide = graph.convert %x : tensor<1x6x8xui8> to tensor<1x6x8xi32>
  %centered = graph.sub %wide, %zx : tensor<1x6x8xi32>
  %a = graph.pad %centered with %none low [0, 1, 0] high [0, 1, 0] interior [0, 0, 0] : tensor<1x6x8xi32> -> tensor<1x8x8xi32>
  %each = graph.convert %zw : tensor<6xi8> to tensor<6xi32>
  %zeros = graph.broadcast %each to [3, 4, 6] dims [2] : tensor<6xi32> -> tensor<3x4x6xi32>
  %kernel = graph.convert %w : tensor<3x4x6xi8> to tensor<3x4x6xi32>
  %b = graph.sub %kernel, %zeros : tensor<3x4x6xi32>
  %y = graph.convolution %a, %b strides [2] dilations [1] groups 2 : (tensor<1x8x8xi32>, tensor<3x4x6xi32>) -> tensor<1x3x6xi32>
  return %y : tensor<1x3x6xi32>
}

// One zero point changes along the depth, and the other is no byte.
// CHECK-LABEL: @declined
// CHECK: %[[FIRST:.*]] = graph.sub
// CHECK: graph.contract %[[FIRST]],
// CHECK: %[[SECOND:.*]] = graph.sub
// CHECK: graph.contract %[[SECOND]],
// KERNEL-LABEL: @declined
// KERNEL-NOT: buffer.contract
func.func @declined(%x: tensor<4x4xui8>, %w: tensor<4x4xi8>, %zero: tensor<4xui8>) -> (tensor<4x4xi32>, tensor<4x4xi32>) {
  %large = graph.constant dense<256> : tensor<4x4xi32>
  %wide = graph.convert %x : tensor<4x4xui8> to tensor<4x4xi32>
  %b = graph.convert %w : tensor<4x4xi8> to tensor<4x4xi32>
  %each = graph.convert %zero : tensor<4xui8> to tensor<4xi32>
  %zeros = graph.broadcast %each to [4, 4] dims [1] : tensor<4xi32> -> tensor<4x4xi32>
  %0 = graph.sub %wide, %zeros : tensor<4x4xi32>
  %1 = graph.contract %0, %b batch [] x [] over [1] x [0] : (tensor<4x4xi32>, tensor<4x4xi32>) -> tensor<4x4xi32>
  %2 = graph.sub %wide, %large : tensor<4x4xi32>
  %3 = graph.contract %2, %b batch [] x [] over [1] x [0] : (tensor<4x4xi32>, tensor<4x4xi32>) -> tensor<4x4xi32>
  return %1, %3 : tensor<4x4xi32>, tensor<4x4xi32>
}
