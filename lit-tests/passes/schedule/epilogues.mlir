// RUN: terrace-opt %s --fuse --bufferize --tile --select-kernels | FileCheck %s
// RUN: terrace-opt %s --fuse --bufferize --tile=reassociate=false | FileCheck %s --check-prefix=STRICT

// The results are checked in tools/terrace/tests/memory/epilogues.rs.

// The product shrinks to a tile.
// CHECK-LABEL: @bias
// CHECK: scan.parallel {{.*}} to 16
// CHECK: buffer.alloc [128, 128]
// CHECK: buffer.contract [128, 128, 64]
// CHECK: structured.nest ({{.*}} < 128, {{.*}} < 128)
// CHECK: graph.tanh
// CHECK-NOT: scan.parallel
// STRICT-LABEL: @bias
// STRICT-NOT: buffer.alloc [128, 128]
// STRICT-LABEL: @whole_rows
func.func @bias(%x: tensor<512x64xf32>, %w: tensor<64x512xf32>, %b: tensor<512xf32>) -> tensor<512x512xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<512x64xf32>, tensor<64x512xf32>) -> tensor<512x512xf32>
  %all = graph.broadcast %b to [512, 512] dims [1] : tensor<512xf32> -> tensor<512x512xf32>
  %sum = graph.add %y, %all : tensor<512x512xf32>
  %z = graph.tanh %sum : tensor<512x512xf32>
  return %z : tensor<512x512xf32>
}

// CHECK-LABEL: @whole_rows
// CHECK: scan.parallel
// CHECK: buffer.contract [128, 256, 64]
// CHECK: structured.nest ({{.*}} < 128, reduce {{.*}} < 256)
// CHECK-NOT: scan.parallel
func.func @whole_rows(%x: tensor<2048x64xf32>, %w: tensor<64x256xf32>, %low: f32) -> tensor<2048xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<2048x64xf32>, tensor<64x256xf32>) -> tensor<2048x256xf32>
  %most = graph.reduce %y from %low over [1] : tensor<2048x256xf32> -> tensor<2048xf32> combine graph.max
  return %most : tensor<2048xf32>
}

// The tail reads other tiles.
// CHECK-LABEL: @transposed_tail
// CHECK: buffer.contract [512, 512, 64]
func.func @transposed_tail(%x: tensor<512x64xf32>, %w: tensor<64x512xf32>) -> tensor<512x512xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<512x64xf32>, tensor<64x512xf32>) -> tensor<512x512xf32>
  %t = graph.transpose %y dims [1, 0] : tensor<512x512xf32> -> tensor<512x512xf32>
  %z = graph.add %y, %t : tensor<512x512xf32>
  return %z : tensor<512x512xf32>
}

// CHECK-LABEL: @stays_in_the_cache
// CHECK-NOT: scan.parallel
// CHECK: buffer.contract [128, 128, 64]
// CHECK: graph.tanh
func.func @stays_in_the_cache(%x: tensor<128x64xf32>, %w: tensor<64x128xf32>) -> tensor<128x128xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<128x64xf32>, tensor<64x128xf32>) -> tensor<128x128xf32>
  %z = graph.tanh %y : tensor<128x128xf32>
  return %z : tensor<128x128xf32>
}

// The sums are so long that a second pass over the result costs little.
// CHECK-LABEL: @long_sums
// CHECK-NOT: scan.parallel
// CHECK: buffer.contract [512, 512, 784]
func.func @long_sums(%x: tensor<512x784xf32>, %w: tensor<784x512xf32>) -> tensor<512x512xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<512x784xf32>, tensor<784x512xf32>) -> tensor<512x512xf32>
  %z = graph.tanh %y : tensor<512x512xf32>
  return %z : tensor<512x512xf32>
}

// With a hundred rows, one thread would do it all.
// CHECK-LABEL: @heavy_dynamic_tile
// CHECK-NOT: scan.parallel
// CHECK: buffer.contract [%{{.*}}, 512, 128]
func.func @heavy_dynamic_tile(%x: tensor<?x128xf32>, %w: tensor<128x512xf32>) -> tensor<?x512xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<?x128xf32>, tensor<128x512xf32>) -> tensor<?x512xf32>
  %z = graph.tanh %y : tensor<?x512xf32>
  return %z : tensor<?x512xf32>
}

// The inner dimension of the rows may be 1, and the runtime joins it with the outer.
// CHECK-LABEL: @two_dynamic_rows
// CHECK-NOT: scan.parallel
// CHECK: buffer.contract [%{{.*}}, %{{.*}}, 64, 8]
func.func @two_dynamic_rows(%x: tensor<?x?x8xf32>, %w: tensor<8x64xf32>) -> tensor<?x?x64xf32> {
  %y = graph.contract %x, %w batch [] x [] over [2] x [0] : (tensor<?x?x8xf32>, tensor<8x64xf32>) -> tensor<?x?x64xf32>
  %z = graph.tanh %y : tensor<?x?x64xf32>
  return %z : tensor<?x?x64xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: scan.parallel
// CHECK: buffer.contract [1, {{[0-9]+}}, 56, 144, 3, 3, 1]
// CHECK: graph.tanh
// CHECK-NOT: scan.parallel
func.func @depthwise(%x: tensor<1x58x58x144xf32>, %w: tensor<3x3x1x144xf32>) -> tensor<1x56x56x144xf32> {
  %y = graph.convolution %x, %w strides [1, 1] dilations [1, 1] groups 144
      : (tensor<1x58x58x144xf32>, tensor<3x3x1x144xf32>) -> tensor<1x56x56x144xf32>
  %z = graph.tanh %y : tensor<1x56x56x144xf32>
  return %z : tensor<1x56x56x144xf32>
}
