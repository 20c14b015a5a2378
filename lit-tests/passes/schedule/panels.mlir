// RUN: terrace-opt %s --fuse --bufferize --select-kernels='min-work=0 min-packed-bytes=0' | FileCheck %s
// RUN: terrace-opt %s --fuse --bufferize --select-kernels=min-work=0 | FileCheck %s --check-prefix=SMALL
// RUN: %check-pass %s --fuse --bufferize --select-kernels='min-work=0 min-packed-bytes=0'

// Both products read one packed copy, of which the second takes only the last panel.
// CHECK-LABEL: @shared
// CHECK: buffer.constant {{.*}} : tensor<2x2x32xf64>
// CHECK-NOT: buffer.constant
// CHECK: buffer.contract [3, 2, 2, 32] {{.*}} by [2, 0, 1, 0], {{.*}} by [0, 64, 32, 1] into {{.*}} by [64, 32, 0, 1]
// CHECK: buffer.contract [3, 1, 2, 32]
// SMALL-LABEL: @shared
// SMALL: buffer.contract [3, 64, 2]
func.func @shared(%x: tensor<3x2xf64>) -> (tensor<3x64xf64>, tensor<3x32xf64>) {
  %w = graph.constant dense<[[2.0, 9.0, 1.0, 4.0, 1.0, 7.0, 7.0, 7.0, 6.0, 3.0, 1.0, 7.0, 0.0, 6.0, 6.0, 9.0, 0.0, 7.0, 4.0, 3.0, 9.0,
      1.0, 5.0, 0.0, 0.0, 0.0, 8.0, 0.0, 6.0, 3.0, 6.0, 0.0, 8.0, 3.0, 7.0, 7.0, 8.0, 3.0, 5.0, 3.0, 3.0, 7.0,
      4.0, 0.0, 6.0, 8.0, 1.0, 2.0, 4.0, 1.0, 5.0, 8.0, 6.0, 8.0, 3.0, 4.0, 4.0, 9.0, 7.0, 8.0, 6.0, 9.0, 0.0,
      7.0], [3.0, 6.0, 6.0, 2.0, 5.0, 8.0, 5.0, 1.0, 7.0, 8.0, 1.0, 2.0, 8.0, 6.0, 5.0, 7.0, 0.0, 7.0, 0.0, 4.0,
      9.0, 9.0, 9.0, 6.0, 2.0, 2.0, 8.0, 3.0, 0.0, 3.0, 8.0, 8.0, 3.0, 6.0, 8.0, 5.0, 9.0, 5.0, 7.0, 4.0, 8.0,
      9.0, 0.0, 6.0, 8.0, 2.0, 8.0, 8.0, 3.0, 6.0, 0.0, 7.0, 5.0, 9.0, 8.0, 3.0, 8.0, 6.0, 7.0, 5.0, 6.0, 5.0,
      0.0, 8.0]]> : tensor<2x64xf64>
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<3x2xf64>, tensor<2x64xf64>) -> tensor<3x64xf64>
  %half = graph.slice %w[0, 32] sizes [2, 32] strides [1, 1] : tensor<2x64xf64> -> tensor<2x32xf64>
  %z = graph.contract %x, %half batch [] x [] over [1] x [0] : (tensor<3x2xf64>, tensor<2x32xf64>) -> tensor<3x32xf64>
  return %y, %z : tensor<3x64xf64>, tensor<3x32xf64>
}

// Packing would keep the weights twice.
// CHECK-LABEL: @read_elsewhere
// CHECK: buffer.contract [3, 32, 2]
func.func @read_elsewhere(%x: tensor<3x2xf64>) -> (tensor<3x32xf64>, tensor<2x32xf64>) {
  %w = graph.constant dense<[[8.0, 9.0, 9.0, 5.0, 7.0, 9.0, 0.0, 3.0, 2.0, 8.0, 9.0, 2.0, 1.0, 8.0, 4.0, 0.0, 1.0, 1.0, 0.0, 7.0, 0.0,
      4.0, 3.0, 4.0, 1.0, 9.0, 2.0, 5.0, 4.0, 1.0, 2.0, 2.0], [4.0, 8.0, 2.0, 4.0, 4.0, 7.0, 5.0, 7.0, 7.0, 1.0,
      0.0, 4.0, 6.0, 5.0, 6.0, 3.0, 4.0, 1.0, 4.0, 8.0, 3.0, 9.0, 6.0, 0.0, 3.0, 0.0, 6.0, 2.0, 0.0, 2.0, 7.0,
      8.0]]> : tensor<2x32xf64>
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<3x2xf64>, tensor<2x32xf64>) -> tensor<3x32xf64>
  %n = graph.neg %w : tensor<2x32xf64>
  return %y, %n : tensor<3x32xf64>, tensor<2x32xf64>
}

// The unsigned factor comes first, and four steps of the depth lie together.
// CHECK-LABEL: @bytes
// CHECK: buffer.constant {{.*}} : tensor<2x3x4xui8>
// CHECK: buffer.contract [5, 3, 2, 4] {{.*}} by [0, 4, 12, 1], {{.*}} by [8, 0, 4, 1] into {{.*}} by [3, 1, 0, 0]
func.func @bytes(%x: tensor<5x8xi8>) -> tensor<5x3xi32> {
  %w = graph.constant dense<[[218, 112, 230], [114, 15, 202], [164, 218, 30], [152, 64, 108], [24, 156, 36], [39, 158, 152], [81, 213,
      129], [66, 4, 19]]> : tensor<8x3xui8>
  %a = graph.convert %x : tensor<5x8xi8> to tensor<5x8xi32>
  %b = graph.convert %w : tensor<8x3xui8> to tensor<8x3xi32>
  %y = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<5x8xi32>, tensor<8x3xi32>) -> tensor<5x3xi32>
  return %y : tensor<5x3xi32>
}

// CHECK-LABEL: @bytes_apart
// CHECK-NOT: buffer.contract
func.func @bytes_apart(%x: tensor<5x8xi8>, %w: tensor<8x3xui8>) -> tensor<5x3xi32> {
  %a = graph.convert %x : tensor<5x8xi8> to tensor<5x8xi32>
  %b = graph.convert %w : tensor<8x3xui8> to tensor<8x3xi32>
  %y = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<5x8xi32>, tensor<8x3xi32>) -> tensor<5x3xi32>
  return %y : tensor<5x3xi32>
}
