// RUN: terrace-opt %s --fuse --bufferize --reuse-buffers --block-transposes | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize --reuse-buffers --block-transposes
// RUN: %check-pass %s --fuse --bufferize --reuse-buffers --block-transposes=width=32

// CHECK-LABEL: @squares
// CHECK: structured.nest ({{.*}} < 4, {{.*}} < 5)
// CHECK-COUNT-4: buffer.load {{.*}} as vector<4xf32>
// CHECK-COUNT-8: vector.shuffle
// CHECK-COUNT-4: buffer.store
// CHECK-NOT: vector.shuffle
func.func @squares(%x: tensor<16x20xf32>) -> tensor<20x16xf32> {
  %y = graph.transpose %x dims [1, 0] : tensor<16x20xf32> -> tensor<20x16xf32>
  return %y : tensor<20x16xf32>
}

// The last squares overlap those before them. One operand is crossed, one is not, and one is the same along a row.
// CHECK-LABEL: @odd_sizes
// CHECK-COUNT-2: graph.min
// CHECK-COUNT-2: vector.shuffle {{.*}} : vector<2xf64>
// CHECK: vector.broadcast
// CHECK-NOT: vector.shuffle
func.func @odd_sizes(%x: tensor<11x3x9xf64>, %y: tensor<9x3x11xf64>, %rows: tensor<9xf64>) -> tensor<9x3x11xf64> {
  %t = graph.transpose %x dims [2, 1, 0] : tensor<11x3x9xf64> -> tensor<9x3x11xf64>
  %all = graph.broadcast %rows to [9, 3, 11] dims [0] : tensor<9xf64> -> tensor<9x3x11xf64>
  %z = graph.fma %t, %y, %all : tensor<9x3x11xf64>
  return %z : tensor<9x3x11xf64>
}

// Where squares overlap, the sum would be taken twice.
// CHECK-LABEL: @in_place
// CHECK-NOT: vector.shuffle
func.func @in_place(%sum: tensor<17x17xf32> {terrace.donated}, %x: tensor<17x17xf32>) -> tensor<17x17xf32> {
  %t = graph.transpose %x dims [1, 0] : tensor<17x17xf32> -> tensor<17x17xf32>
  %y = graph.add %sum, %t : tensor<17x17xf32>
  return %y : tensor<17x17xf32>
}

// The innermost dimension stays, a side is shorter than a vector, and a size is dynamic.
// CHECK-LABEL: @declined
// CHECK-NOT: vector.shuffle
func.func @declined(%a: tensor<8x8x8xf32>, %b: tensor<3x100xf32>, %c: tensor<?x64xf32>)
    -> (tensor<8x8x8xf32>, tensor<100x3xf32>, tensor<64x?xf32>) {
  %0 = graph.transpose %a dims [1, 0, 2] : tensor<8x8x8xf32> -> tensor<8x8x8xf32>
  %1 = graph.transpose %b dims [1, 0] : tensor<3x100xf32> -> tensor<100x3xf32>
  %2 = graph.transpose %c dims [1, 0] : tensor<?x64xf32> -> tensor<64x?xf32>
  return %0, %1, %2 : tensor<8x8x8xf32>, tensor<100x3xf32>, tensor<64x?xf32>
}
