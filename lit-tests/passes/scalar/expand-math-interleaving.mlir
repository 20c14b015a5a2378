// RUN: terrace-opt %s --expand-math | FileCheck %s
// RUN: %check-pass %s --expand-math --check-tolerance 1e-6

// CHECK-LABEL: @independent
// CHECK: graph.max %arg0
// CHECK-NEXT: graph.max %arg1
// CHECK-NEXT: graph.min
// CHECK-NEXT: graph.min
func.func @independent(%x: f32, %y: f32) -> (f32, f32) {
  %0 = graph.tanh %x : f32
  %1 = graph.tanh %y : f32
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @dependent
// CHECK: graph.max %arg0
// CHECK-NEXT: graph.min
func.func @dependent(%x: f32) -> f32 {
  %0 = graph.tanh %x : f32
  %1 = graph.tanh %0 : f32
  return %1 : f32
}
