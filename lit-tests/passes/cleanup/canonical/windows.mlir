// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @chain
// CHECK-NEXT: graph.slice %arg0[5] sizes [2] strides [6]
// CHECK-NEXT: return
func.func @chain(%x: tensor<16xf32>) -> tensor<2xf32> {
  %a = graph.slice %x[3] sizes [6] strides [2] : tensor<16xf32> -> tensor<6xf32>
  %b = graph.slice %a[1] sizes [2] strides [3] : tensor<6xf32> -> tensor<2xf32>
  return %b : tensor<2xf32>
}

// CHECK-LABEL: @clamped
// CHECK-NEXT: graph.slice %arg0[6] sizes
// CHECK-NEXT: graph.update %arg0[0] strides
// CHECK-NEXT: graph.slice %1[%arg1] clamped
func.func @clamped(%x: tensor<8xf32>, %i: index) -> tensor<2xf32> {
  %far = graph.constant 100 : index
  %a = graph.slice %x[%far] clamped sizes [2] strides [1] : tensor<8xf32> -> tensor<2xf32>
  %b = graph.update %x[-3] clamped strides [1] with %a : tensor<2xf32> into tensor<8xf32>
  %c = graph.slice %b[%i] clamped sizes [2] strides [1] : tensor<8xf32> -> tensor<2xf32>
  return %c : tensor<2xf32>
}

// CHECK-LABEL: @all_or_nothing
// CHECK-NEXT: return %arg1
func.func @all_or_nothing(%x: tensor<8xf32>, %y: tensor<8xf32>, %empty: tensor<0xf32>, %i: index) -> tensor<8xf32> {
  %a = graph.update %x[%i] clamped strides [1] with %y : tensor<8xf32> into tensor<8xf32>
  %b = graph.slice %a[0] sizes [8] strides [1] : tensor<8xf32> -> tensor<8xf32>
  %c = graph.update %b[8] strides [1] with %empty : tensor<0xf32> into tensor<8xf32>
  return %c : tensor<8xf32>
}
