// RUN: terrace-opt %s --assign-layouts | FileCheck %s
// RUN: terrace-opt %s --assign-layouts | FileCheck %s --check-prefix=NONE
// RUN: %check-pass %s --assign-layouts

// Each op stands between a transpose and its inverse, so it takes the layout of the argument and both go.
// NONE-NOT: graph.transpose

// CHECK-LABEL: @elementwise
// CHECK: graph.compare lt, %arg0, {{.*}} : tensor<4x5x6xf32>
// CHECK: graph.select {{.*}} : tensor<4x5x6xf32>
func.func @elementwise(%x: tensor<4x5x6xf32>) -> tensor<4x5x6xf32> {
  %t = graph.transpose %x dims [2, 0, 1] : tensor<4x5x6xf32> -> tensor<6x4x5xf32>
  %half = graph.constant dense<0.5> : tensor<6x4x5xf32>
  %less = graph.compare lt, %t, %half : tensor<6x4x5xf32>
  %y = graph.select %less, %t, %half : tensor<6x4x5xf32>
  %back = graph.transpose %y dims [1, 2, 0] : tensor<6x4x5xf32> -> tensor<4x5x6xf32>
  return %back : tensor<4x5x6xf32>
}

// CHECK-LABEL: @pad
// CHECK: graph.pad %arg0 with %arg1 low [0, 2, 1] high [3, 0, 0] interior [0, 1, 0]
func.func @pad(%x: tensor<4x5x6xf32>, %fill: f32) -> tensor<7x11x7xf32> {
  %t = graph.transpose %x dims [2, 0, 1] : tensor<4x5x6xf32> -> tensor<6x4x5xf32>
  %y = graph.pad %t with %fill low [1, 0, 2] high [0, 3, 0] interior [0, 0, 1] : tensor<6x4x5xf32> -> tensor<7x7x11xf32>
  %back = graph.transpose %y dims [1, 2, 0] : tensor<7x7x11xf32> -> tensor<7x11x7xf32>
  return %back : tensor<7x11x7xf32>
}

// CHECK-LABEL: @slice_and_update
// CHECK: graph.slice %arg0[0, %arg1, 1] clamped sizes [4, 3, 3] strides [1, 1, 2]
// CHECK: graph.update %arg0[0, 2, %arg1] clamped strides [1, 1, 1]
func.func @slice_and_update(%x: tensor<4x5x6xf32>, %i: index) -> tensor<4x5x6xf32> {
  %t = graph.transpose %x dims [2, 0, 1] : tensor<4x5x6xf32> -> tensor<6x4x5xf32>
  %part = graph.slice %t[1, 0, %i] clamped sizes [3, 4, 3] strides [2, 1, 1] : tensor<6x4x5xf32> -> tensor<3x4x3xf32>
  %y = graph.update %t[%i, 0, 2] clamped strides [1, 1, 1] with %part : tensor<3x4x3xf32> into tensor<6x4x5xf32>
  %back = graph.transpose %y dims [1, 2, 0] : tensor<6x4x5xf32> -> tensor<4x5x6xf32>
  return %back : tensor<4x5x6xf32>
}

// CHECK-LABEL: @iota_reverse_concatenate
// CHECK: graph.iota [4, 5, 6] along 0
// CHECK: graph.reverse %arg0 dims [1, 2]
// CHECK: graph.concatenate {{.*}} along 2
func.func @iota_reverse_concatenate(%x: tensor<4x5x6xf32>) -> tensor<4x5x12xf32> {
  %t = graph.transpose %x dims [2, 0, 1] : tensor<4x5x6xf32> -> tensor<6x4x5xf32>
  %positions = graph.iota [6, 4, 5] along 1 : tensor<6x4x5xf32>
  %mirrored = graph.reverse %t dims [0, 2] : tensor<6x4x5xf32>
  %y = graph.concatenate %positions, %mirrored along 0 : (tensor<6x4x5xf32>, tensor<6x4x5xf32>) -> tensor<12x4x5xf32>
  %back = graph.transpose %y dims [1, 2, 0] : tensor<12x4x5xf32> -> tensor<4x5x12xf32>
  return %back : tensor<4x5x12xf32>
}

// CHECK-LABEL: @reduce_and_broadcast
// CHECK: graph.reduce %arg0 from %arg1 over [1] : tensor<9x?x8xf32> -> tensor<9x8xf32>
// CHECK: graph.broadcast {{.*}} to [9, %{{.*}}, 8] dims [0, 2]
func.func @reduce_and_broadcast(%x: tensor<9x?x8xf32>, %zero: f32) -> tensor<9x?x8xf32> {
  %t = graph.transpose %x dims [2, 0, 1] : tensor<9x?x8xf32> -> tensor<8x9x?xf32>
  %n = graph.dim %x, 1 : tensor<9x?x8xf32>
  %sums = graph.reduce %t from %zero over [2] : tensor<8x9x?xf32> -> tensor<8x9xf32> combine graph.add
  %all = graph.broadcast %sums to [8, 9, %n] dims [0, 1] : tensor<8x9xf32> -> tensor<8x9x?xf32>
  %y = graph.sub %t, %all : tensor<8x9x?xf32>
  %back = graph.transpose %y dims [1, 2, 0] : tensor<8x9x?xf32> -> tensor<9x?x8xf32>
  return %back : tensor<9x?x8xf32>
}

// CHECK-LABEL: @windows
// CHECK: graph.reduce_window %arg0 from %arg1 window [2, 3, 1] strides [2, 1, 1] dilations [1, 2, 1]
func.func @windows(%x: tensor<8x7x6xf32>, %zero: f32) -> tensor<4x3x6xf32> {
  %t = graph.transpose %x dims [2, 0, 1] : tensor<8x7x6xf32> -> tensor<6x8x7xf32>
  %y = graph.reduce_window %t from %zero window [1, 2, 3] strides [1, 2, 1] dilations [1, 1, 2]
      : tensor<6x8x7xf32> -> tensor<6x4x3xf32> combine graph.add
  %back = graph.transpose %y dims [1, 2, 0] : tensor<6x4x3xf32> -> tensor<4x3x6xf32>
  return %back : tensor<4x3x6xf32>
}

// CHECK-LABEL: @windows_of_two_tensors
// CHECK: graph.reduce_window %arg0, %arg0 from %arg1, %arg1 window [2, 1]
func.func @windows_of_two_tensors(%x: tensor<9x12xf32>, %start: f32) -> (tensor<8x12xf32>, tensor<8x12xf32>) {
  %t = graph.transpose %x dims [1, 0] : tensor<9x12xf32> -> tensor<12x9xf32>
  %y:2 = graph.reduce_window %t, %t from %start, %start window [1, 2] strides [1, 1] dilations [1, 1]
      : tensor<12x9xf32>, tensor<12x9xf32> -> tensor<12x8xf32>, tensor<12x8xf32>
      combine(%least: f32, %most: f32, %a: f32, %b: f32) {
    %lesser = graph.min %least, %a : f32
    %greater = graph.max %most, %b : f32
    graph.yield %lesser, %greater : f32, f32
  }
  %low = graph.transpose %y#0 dims [1, 0] : tensor<12x8xf32> -> tensor<8x12xf32>
  %high = graph.transpose %y#1 dims [1, 0] : tensor<12x8xf32> -> tensor<8x12xf32>
  return %low, %high : tensor<8x12xf32>, tensor<8x12xf32>
}

// The transpose of a product is the product of the exchanged factors.
// CHECK-LABEL: @contract
// CHECK: graph.contract %arg1, %arg0 batch [0] x [0] over [2] x [1]
func.func @contract(%a: tensor<2x7x9xf32>, %b: tensor<2x8x7xf32>) -> tensor<2x8x9xf32> {
  %t = graph.transpose %a dims [0, 2, 1] : tensor<2x7x9xf32> -> tensor<2x9x7xf32>
  %y = graph.contract %t, %b batch [0] x [0] over [2] x [2] : (tensor<2x9x7xf32>, tensor<2x8x7xf32>) -> tensor<2x9x8xf32>
  %back = graph.transpose %y dims [0, 2, 1] : tensor<2x9x8xf32> -> tensor<2x8x9xf32>
  return %back : tensor<2x8x9xf32>
}

// CHECK-LABEL: @half_known_batch
// CHECK: graph.contract %arg1, %arg0 {{.*}} -> tensor<5x8x9xf32>
func.func @half_known_batch(%a: tensor<5x7x9xf32>, %b: tensor<?x8x7xf32>) -> tensor<5x8x9xf32> {
  %t = graph.transpose %a dims [0, 2, 1] : tensor<5x7x9xf32> -> tensor<5x9x7xf32>
  %y = graph.contract %t, %b batch [0] x [0] over [2] x [2] : (tensor<5x9x7xf32>, tensor<?x8x7xf32>) -> tensor<5x9x8xf32>
  %back = graph.transpose %y dims [0, 2, 1] : tensor<5x9x8xf32> -> tensor<5x8x9xf32>
  return %back : tensor<5x8x9xf32>
}
