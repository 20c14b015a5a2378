// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @absorbs_layout
// CHECK-NEXT: graph.broadcast %arg0 to [3, 5, 2] dims [0]
// CHECK-NEXT: return
func.func @absorbs_layout(%x: tensor<3xf32>) -> tensor<3x5x2xf32> {
  %a = graph.broadcast %x to [1, 3] dims [1] : tensor<3xf32> -> tensor<1x3xf32>
  %b = graph.broadcast %a to [2, 3] dims [0, 1] : tensor<1x3xf32> -> tensor<2x3xf32>
  %c = graph.broadcast %b to [2, 3, 5, 1] dims [0, 1] : tensor<2x3xf32> -> tensor<2x3x5x1xf32>
  %d = graph.reshape %c to [2, 3, 5] : tensor<2x3x5x1xf32> -> tensor<2x3x5xf32>
  %e = graph.transpose %d dims [1, 2, 0] : tensor<2x3x5xf32> -> tensor<3x5x2xf32>
  return %e : tensor<3x5x2xf32>
}

// CHECK-LABEL: @computes_first
// CHECK: graph.mul {{.*}} : tensor<3xf32>
// CHECK: graph.compare {{.*}} : tensor<3xf32>
// CHECK-NEXT: graph.broadcast {{.*}} -> tensor<8x3xi1>
// CHECK-NEXT: return
func.func @computes_first(%x: tensor<3xf32>, %limit: f32) -> tensor<8x3xi1> {
  %two = graph.constant dense<2.0> : tensor<8x3xf32>
  %a = graph.broadcast %x to [8, 3] dims [1] : tensor<3xf32> -> tensor<8x3xf32>
  %b = graph.broadcast %limit to [8, 3] dims [] : f32 -> tensor<8x3xf32>
  %c = graph.mul %a, %two : tensor<8x3xf32>
  %d = graph.compare lt, %b, %c : tensor<8x3xf32>
  return %d : tensor<8x3xi1>
}

// CHECK-LABEL: @rows_and_columns
// CHECK: graph.sub {{.*}} : tensor<3x3xf32>
func.func @rows_and_columns(%x: tensor<3xf32>) -> tensor<3x3xf32> {
  %a = graph.broadcast %x to [3, 3] dims [0] : tensor<3xf32> -> tensor<3x3xf32>
  %b = graph.broadcast %x to [3, 3] dims [1] : tensor<3xf32> -> tensor<3x3xf32>
  %c = graph.sub %a, %b : tensor<3x3xf32>
  return %c : tensor<3x3xf32>
}

// CHECK-LABEL: @fill
// CHECK-NEXT: graph.broadcast %arg0 to [2, 2] dims []
// CHECK-NEXT: return
func.func @fill(%x: f32) -> tensor<2x2xf32> {
  %a = graph.from_elements %x : tensor<1xf32>
  %b = graph.broadcast %a to [9] dims [0] : tensor<1xf32> -> tensor<9xf32>
  %c = graph.slice %b[1] sizes [4] strides [2] : tensor<9xf32> -> tensor<4xf32>
  %d = graph.reshape %c to [2, 2] : tensor<4xf32> -> tensor<2x2xf32>
  return %d : tensor<2x2xf32>
}
