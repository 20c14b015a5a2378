// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize --check-failures=keep

// CHECK-LABEL: @same_size
// CHECK-NEXT: graph.exp
// CHECK-NEXT: return
func.func @same_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  %one = graph.constant 1.0 : f32
  %n = graph.dim %x, 0 : tensor<?xf32>
  %ones = graph.broadcast %one to [%n] dims [] : f32 -> tensor<?xf32>
  %a = graph.exp %x : tensor<?xf32>
  %b = graph.mul %ones, %a : tensor<?xf32>
  %c = graph.broadcast %b to [1, %n] dims [1] : tensor<?xf32> -> tensor<1x?xf32>
  %d = graph.reshape %c to [%n] : tensor<1x?xf32> -> tensor<?xf32>
  return %d : tensor<?xf32>
}

// CHECK-LABEL: @zeros
// CHECK: graph.broadcast {{.*}} i32 -> tensor<?xi32>
func.func @zeros(%x: tensor<?xi32>) -> tensor<?xi32> {
  %a = graph.sub %x, %x : tensor<?xi32>
  return %a : tensor<?xi32>
}

// From here on each function may fail, and must go on failing.
// CHECK-LABEL: @other_size
// CHECK: graph.mul
func.func @other_size(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %one = graph.constant 1.0 : f32
  %ones = graph.broadcast %one to [%n] dims [] : f32 -> tensor<?xf32>
  %a = graph.mul %x, %ones : tensor<?xf32>
  return %a : tensor<?xf32>
}

// CHECK-LABEL: @reshapes
// CHECK-COUNT-2: graph.reshape
func.func @reshapes(%x: tensor<6xf32>, %n: index) -> tensor<4xf32> {
  %a = graph.reshape %x to [%n] : tensor<6xf32> -> tensor<?xf32>
  %b = graph.reshape %a to [4] : tensor<?xf32> -> tensor<4xf32>
  return %b : tensor<4xf32>
}

// CHECK-LABEL: @index_into_a_broadcast
// CHECK: graph.extract
func.func @index_into_a_broadcast(%x: f32, %i: index) -> f32 {
  %a = graph.broadcast %x to [2] dims [] : f32 -> tensor<2xf32>
  %b = graph.extract %a[%i + 1] : tensor<2xf32>
  return %b : f32
}

// As a constant, the offset would not verify.
// CHECK-LABEL: @offset_out_of_range
// CHECK: graph.slice %arg0[%0]
func.func @offset_out_of_range(%x: tensor<8xf32>) -> tensor<2xf32> {
  %seven = graph.constant 7 : index
  %a = graph.slice %x[%seven] sizes [2] strides [1] : tensor<8xf32> -> tensor<2xf32>
  return %a : tensor<2xf32>
}
