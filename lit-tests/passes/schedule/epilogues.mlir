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
