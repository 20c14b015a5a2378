// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @chains
// CHECK-NEXT: graph.transpose %arg0 dims [2, 1, 0]
// CHECK-NEXT: graph.reverse %0 dims [0, 2]
// CHECK-NEXT: graph.reshape %1 to [24]
// CHECK-NEXT: return
func.func @chains(%x: tensor<2x3x4xf32>) -> tensor<24xf32> {
  %a = graph.transpose %x dims [1, 2, 0] : tensor<2x3x4xf32> -> tensor<3x4x2xf32>
  %b = graph.transpose %a dims [1, 0, 2] : tensor<3x4x2xf32> -> tensor<4x3x2xf32>
  %c = graph.reverse %b dims [0, 1] : tensor<4x3x2xf32>
  %d = graph.reverse %c dims [1, 2] : tensor<4x3x2xf32>
  %e = graph.reshape %d to [12, 2] : tensor<4x3x2xf32> -> tensor<12x2xf32>
  %f = graph.reshape %e to [24] : tensor<12x2xf32> -> tensor<24xf32>
  return %f : tensor<24xf32>
}

// CHECK-LABEL: @idle
// CHECK-NEXT: return %arg0
func.func @idle(%x: tensor<1x3xf32>, %empty: tensor<1x0xf32>, %fill: f32) -> tensor<1x3xf32> {
  %minus_zero = graph.constant -0.0 : f32
  %a = graph.pad %x with %fill low [0, 0] high [0, 0] interior [2, 0] : tensor<1x3xf32> -> tensor<1x3xf32>
  %b = graph.concatenate %empty, %a along 1 : (tensor<1x0xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
  %c = graph.reverse %b dims [0] : tensor<1x3xf32>
  %d = graph.transpose %c dims [1, 0] : tensor<1x3xf32> -> tensor<3x1xf32>
  %e = graph.reduce %d from %minus_zero over [1] : tensor<3x1xf32> -> tensor<3xf32> combine graph.add
  %f = graph.broadcast %e to [1, 3] dims [1] : tensor<3xf32> -> tensor<1x3xf32>
  return %f : tensor<1x3xf32>
}

// CHECK-LABEL: @batched_outer_product
// CHECK-NEXT: graph.transpose %arg0
// CHECK-NEXT: graph.broadcast %0 to [2, 3, 4] dims [0, 1]
// CHECK-NEXT: graph.broadcast %arg1 to [2, 3, 4] dims [0, 2]
// CHECK-NEXT: graph.mul
func.func @batched_outer_product(%x: tensor<3x2xf32>, %y: tensor<2x4xf32>) -> tensor<2x3x4xf32> {
  %p = graph.contract %x, %y batch [1] x [0] over [] x [] : (tensor<3x2xf32>, tensor<2x4xf32>) -> tensor<2x3x4xf32>
  return %p : tensor<2x3x4xf32>
}

// CHECK-LABEL: @part_of_join
// CHECK-NEXT: return %arg1, %arg0
func.func @part_of_join(%x: tensor<5x1xi32>, %y: tensor<5x2xi32>) -> (tensor<5x2xi32>, tensor<5x1xi32>) {
  %join = graph.concatenate %x, %y along 1 : (tensor<5x1xi32>, tensor<5x2xi32>) -> tensor<5x3xi32>
  %second = graph.slice %join[0, 1] sizes [5, 2] strides [1, 1] : tensor<5x3xi32> -> tensor<5x2xi32>
  %first = graph.slice %join[0, 0] sizes [5, 1] strides [1, 1] : tensor<5x3xi32> -> tensor<5x1xi32>
  return %second, %first : tensor<5x2xi32>, tensor<5x1xi32>
}

// CHECK-LABEL: @across_join
// CHECK: graph.slice
func.func @across_join(%x: tensor<5x1xi32>, %y: tensor<5x2xi32>) -> tensor<5x2xi32> {
  %join = graph.concatenate %x, %y along 1 : (tensor<5x1xi32>, tensor<5x2xi32>) -> tensor<5x3xi32>
  %both = graph.slice %join[0, 0] sizes [5, 2] strides [1, 1] : tensor<5x3xi32> -> tensor<5x2xi32>
  return %both : tensor<5x2xi32>
}
