// RUN: terrace-opt %s --cse | FileCheck %s
// RUN: %check-pass %s --cse

// CHECK-LABEL: @commutative
// CHECK-NEXT: graph.add
// CHECK-NEXT: graph.sub
// CHECK-NEXT: graph.sub
// CHECK-NEXT: return %0, %0, %1, %2
func.func @commutative(%x: f32, %y: f32) -> (f32, f32, f32, f32) {
  %a = graph.add %x, %y : f32
  %b = graph.add %y, %x : f32
  %c = graph.sub %x, %y : f32
  %d = graph.sub %y, %x : f32
  return %a, %b, %c, %d : f32, f32, f32, f32
}

// CHECK-LABEL: @attributes_and_types
// CHECK: return %0, %1, %2, %3, %4, %5
func.func @attributes_and_types(%x: f32, %y: f32) -> (i1, i1, f64, f16, f32, f32) {
  %a = graph.compare lt, %x, %y : f32
  %b = graph.compare gt, %x, %y : f32
  %c = graph.convert %x : f32 to f64
  %d = graph.convert %x : f32 to f16
  %e = graph.opaque_constant 0.0 : f32
  %f = graph.opaque_constant -0.0 : f32
  return %a, %b, %c, %d, %e, %f : i1, i1, f64, f16, f32, f32
}

// A branch sees what precedes it, but nothing sees into a branch.
// CHECK-LABEL: @scopes
// CHECK-NEXT: graph.neg
// CHECK-NEXT: scan.if
// CHECK-NEXT: graph.abs %0
// CHECK: else
// CHECK-NEXT: graph.abs %0
// CHECK: }
// CHECK-NEXT: graph.abs %0
func.func @scopes(%c: i1, %x: f32) -> (f32, f32) {
  %n = graph.neg %x : f32
  %r = scan.if %c -> f32 {
    %m = graph.neg %x : f32
    %a = graph.abs %m : f32
    scan.yield %a : f32
  } else {
    %a = graph.abs %n : f32
    scan.yield %a : f32
  }
  %a = graph.abs %n : f32
  return %r, %a : f32, f32
}
