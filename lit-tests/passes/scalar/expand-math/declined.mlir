// RUN: terrace-opt %s --expand-math | FileCheck %s
// RUN: %check-pass %s --expand-math

// CHECK: graph.exp %arg0
// CHECK-NEXT: graph.exp %arg1
// CHECK-NEXT: graph.tan %arg2
func.func @kept(%t: tensor<?xf32>, %h: f16, %x: f32) -> (tensor<?xf32>, f16, f32) {
  %a = graph.exp %t : tensor<?xf32>
  %b = graph.exp %h : f16
  %c = graph.tan %x : f32
  return %a, %b, %c : tensor<?xf32>, f16, f32
}
