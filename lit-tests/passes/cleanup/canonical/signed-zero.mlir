// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// Only the first zero can change anything.
// CHECK-LABEL: @chain
// CHECK-NEXT: graph.constant
// CHECK-NEXT: graph.add %arg0, %0
// CHECK-NEXT: graph.add %1, %arg1
// CHECK-NEXT: return %2
func.func @chain(%x: f32, %y: f32) -> f32 {
  %zero = graph.constant 0.0 : f32
  %a = graph.add %zero, %x : f32
  %b = graph.add %a, %zero : f32
  %c = graph.add %b, %y : f32
  %d = graph.add %c, %zero : f32
  return %d : f32
}

// CHECK-LABEL: @through_a_pad
// CHECK: graph.pad
// CHECK-NEXT: return
func.func @through_a_pad(%x: tensor<2xf32>) -> tensor<3xf32> {
  %zero = graph.constant 0.0 : f32
  %zeros = graph.constant dense<0.0> : tensor<3xf32>
  %a = graph.abs %x : tensor<2xf32>
  %b = graph.pad %a with %zero low [1] high [0] interior [0] : tensor<2xf32> -> tensor<3xf32>
  %c = graph.add %b, %zeros : tensor<3xf32>
  return %c : tensor<3xf32>
}

// Here the zeros are negative for negative arguments.
// CHECK-LABEL: @needed
// CHECK-COUNT-2: graph.add
// CHECK: graph.sub
func.func @needed(%x: f32) -> (f32, f32) {
  %zero = graph.constant 0.0 : f32
  %signed = graph.mul %x, %zero : f32
  %twice = graph.add %signed, %signed : f32
  %a = graph.add %twice, %zero : f32
  %b = graph.sub %zero, %signed : f32
  return %a, %b : f32, f32
}
