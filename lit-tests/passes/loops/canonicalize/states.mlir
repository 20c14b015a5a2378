// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// States go if they never change, or if nothing uses them.

// CHECK-LABEL: @needless
// CHECK: scan.scan %{{.*}} to 4
// CHECK-NEXT: state(%{{[^,]*}} : f32) {
// CHECK-NOT: graph.cos
func.func @needless(%a: f32, %b: f32) -> (f32, f32) {
  %r:4 = scan.scan %t to 4 state(%s = %a : f32, %same = %b : f32, %reset = %b : f32, %p = %a : f32) {
    %scaled = graph.mul %s, %same : f32
    %y = graph.add %scaled, %reset : f32
    %z = graph.cos %s : f32
    scan.next %y, %same, %b, %z : f32, f32, f32, f32
  }
  return %r#0, %r#1 : f32, f32
}

// CHECK-LABEL: @no_steps
// CHECK-NOT: scan.scan
// CHECK: return
func.func @no_steps(%a: tensor<2xf32>) -> (tensor<2xf32>, tensor<0x2xf32>) {
  %r:2 = scan.scan %t to 0 state(%s = %a : tensor<2xf32>) trace(tensor<0x2xf32>) {
    %y = graph.sin %s : tensor<2xf32>
    scan.next %y : tensor<2xf32> emit %y : tensor<2xf32>
  }
  return %r#0, %r#1 : tensor<2xf32>, tensor<0x2xf32>
}
