// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @through_layout
// CHECK-NEXT: graph.extract %arg0[%arg1, 2]
// CHECK-NEXT: return
func.func @through_layout(%x: tensor<4x6xf32>, %i: index) -> f32 {
  %a = graph.slice %x[0, 2] sizes [4, 1] strides [1, 1] : tensor<4x6xf32> -> tensor<4x1xf32>
  %b = graph.reshape %a to [4] : tensor<4x1xf32> -> tensor<4xf32>
  %c = graph.broadcast %b to [3, 4] dims [1] : tensor<4xf32> -> tensor<3x4xf32>
  %d = graph.extract %c[2, %i] : tensor<3x4xf32>
  return %d : f32
}

// CHECK-LABEL: @from_elements
// CHECK-NEXT: return %arg1
func.func @from_elements(%x: f32, %y: f32) -> f32 {
  %a = graph.from_elements %x, %x, %y, %x : tensor<2x2xf32>
  %b = graph.reshape %a to [4] : tensor<2x2xf32> -> tensor<4xf32>
  %c = graph.extract %b[2] : tensor<4xf32>
  return %c : f32
}

// CHECK-LABEL: @reassembled
// CHECK: %[[SWAPPED:.*]] = graph.from_elements
// CHECK-NEXT: return %arg0, %[[SWAPPED]]
func.func @reassembled(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = graph.extract %x[0] : tensor<2xf32>
  %b = graph.extract %x[1] : tensor<2xf32>
  %same = graph.from_elements %a, %b : tensor<2xf32>
  %swapped = graph.from_elements %b, %a : tensor<2xf32>
  return %same, %swapped : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @lanes
// CHECK-NEXT: graph.neg %arg1
// CHECK-NEXT: vector.broadcast %0
// CHECK-NEXT: graph.abs
func.func @lanes(%x: f32, %y: f32) -> f32 {
  %a = vector.from_elements %x, %y : vector<2xf32>
  %b = vector.extract %a[1] : f32 from vector<2xf32>
  %c = vector.broadcast %b : f32 to vector<2xf32>
  %d = vector.extract %c[0] : f32 from vector<2xf32>
  %e = graph.neg %d : f32
  %f = vector.from_elements %e, %e : vector<2xf32>
  %g = graph.abs %f : vector<2xf32>
  %h = vector.extract %g[0] : f32 from vector<2xf32>
  return %h : f32
}
