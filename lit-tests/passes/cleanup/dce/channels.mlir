// RUN: terrace-opt %s --dce | FileCheck %s
// RUN: %check-pass %s --dce

// The second state feeds the first, and the third only itself.
// CHECK-LABEL: @for
// CHECK-NEXT: %0:2 = scan.for
// CHECK-NEXT: graph.add
// CHECK-NEXT: graph.neg
// CHECK-NEXT: scan.yield
func.func @for(%x: f32, %n: index) -> f32 {
  %start = graph.exp %x : f32
  %r:3 = scan.for %i = 0 to %n state(%a = %x : f32, %b = %x : f32, %c = %start : f32) {
    %sum = graph.add %a, %b : f32
    %flipped = graph.neg %b : f32
    %cycle = graph.mul %c, %a : f32
    scan.yield %sum, %flipped, %cycle : f32, f32, f32
  }
  return %r#0 : f32
}

// CHECK-LABEL: @while
// CHECK: :2 = scan.while
// CHECK-NOT: graph.sin
func.func @while(%x: f32, %n: i32) -> f32 {
  %one = graph.constant 1 : i32
  %r:3 = scan.while state(%unused = %x : f32, %k = %n : i32, %a = %x : f32) {
    %more = graph.compare ge, %k, %one : i32
    scan.yield %more : i1
  } do {
    %u = graph.sin %unused : f32
    %l = graph.sub %k, %one : i32
    %b = graph.mul %a, %a : f32
    scan.yield %u, %l, %b : f32, i32, f32
  }
  return %r#2 : f32
}

// CHECK-LABEL: @branch
// CHECK-NEXT: scan.if %arg0 -> f32
// CHECK-NEXT: graph.cos
// CHECK-NEXT: scan.yield
func.func @branch(%c: i1, %x: f32) -> f32 {
  %r:2 = scan.if %c -> (f32, f32) {
    %a = graph.sin %x : f32
    %b = graph.cos %x : f32
    scan.yield %a, %b : f32, f32
  } else {
    scan.yield %x, %x : f32, f32
  }
  return %r#1 : f32
}
