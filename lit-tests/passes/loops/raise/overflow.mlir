// RUN: terrace-opt %s --raise-scans | FileCheck %s
// RUN: %check-pass %s --raise-scans

// A loop whose counter may wrap is not counted.

// CHECK-LABEL: @wraps
// CHECK: scan.while
func.func @wraps(%a: f32) -> (i8, f32) {
  %start = graph.constant 100 : i8
  %bound = graph.constant 126 : i8
  %stride = graph.constant 21 : i8
  %r:2 = scan.while state(%i = %start : i8, %s = %a : f32) {
    %go = graph.compare lt, %i, %bound : i8
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i8 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i8
    scan.yield %next, %y : i8, f32
  }
  return %r#0, %r#1 : i8, f32
}

// CHECK-LABEL: @bound_may_be_largest
// CHECK: scan.while
func.func @bound_may_be_largest(%a: f32, %bound: i32) -> (i32, f32) {
  %start = graph.constant 0 : i32
  %stride = graph.constant 1 : i32
  %r:2 = scan.while state(%i = %start : i32, %s = %a : f32) {
    %go = graph.compare le, %i, %bound : i32
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i32
    scan.yield %next, %y : i32, f32
  }
  return %r#0, %r#1 : i32, f32
}

// CHECK-LABEL: @goes_away
// CHECK: scan.while
func.func @goes_away(%a: f32) -> (i8, f32) {
  %start = graph.constant 100 : i8
  %bound = graph.constant 0 : i8
  %stride = graph.constant 9 : i8
  %r:2 = scan.while state(%i = %start : i8, %s = %a : f32) {
    %go = graph.compare gt, %i, %bound : i8
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i8 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i8
    scan.yield %next, %y : i8, f32
  }
  return %r#0, %r#1 : i8, f32
}

// CHECK-LABEL: @steps_over
// CHECK: scan.while
func.func @steps_over(%a: f32) -> (ui8, f32) {
  %start = graph.constant 1 : ui8
  %bound = graph.constant 5 : ui8
  %stride = graph.constant 3 : ui8
  %r:2 = scan.while state(%i = %start : ui8, %s = %a : f32) {
    %go = graph.compare ne, %i, %bound : ui8
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : ui8 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : ui8
    scan.yield %next, %y : ui8, f32
  }
  return %r#0, %r#1 : ui8, f32
}
