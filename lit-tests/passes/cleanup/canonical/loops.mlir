// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @short
// CHECK-NEXT: graph.extract %arg0[2]
// CHECK-NEXT: graph.add %arg1, %0
// CHECK-NEXT: return
func.func @short(%t: tensor<4xf32>, %x: f32) -> f32 {
  %a = scan.for %i = 3 to 1 state(%s = %x : f32) {
    %n = graph.neg %s : f32
    scan.yield %n : f32
  }
  %b = scan.for %i = 2 to 4 step 2 state(%s = %a : f32) {
    %e = graph.extract %t[%i] : tensor<4xf32>
    %sum = graph.add %s, %e : f32
    scan.yield %sum : f32
  }
  return %b : f32
}

// CHECK-LABEL: @captures
// CHECK: scan.while state(%[[K:[a-z0-9]*]] = %arg0 : i32) {
// CHECK-NEXT: graph.compare lt, %[[K]], %arg1
// CHECK: return %1, %arg1
func.func @captures(%start: i32, %end: i32) -> (i32, i32) {
  %one = graph.constant 1 : i32
  %r:3 = scan.while state(%limit = %end : i32, %k = %start : i32, %stride = %one : i32) {
    %more = graph.compare lt, %k, %limit : i32
    scan.yield %more : i1
  } do {
    %next = graph.add %k, %stride : i32
    scan.yield %limit, %next, %one : i32, i32, i32
  }
  return %r#1, %r#0 : i32, i32
}

// Only `%c` is constant: `%a` changes once, and the other two take turns.
// CHECK-LABEL: @changing
// CHECK-NEXT: %0:3 = scan.for
func.func @changing(%x: f32, %y: f32, %n: index) -> (f32, f32, f32) {
  %r:4 = scan.for %i = 0 to %n state(%a = %x : f32, %b = %x : f32, %c = %y : f32, %d = %y : f32) {
    scan.yield %c, %d, %c, %b : f32, f32, f32, f32
  }
  return %r#0, %r#1, %r#3 : f32, f32, f32
}
