// RUN: terrace-opt %s --raise-scans | FileCheck %s
// RUN: %check-pass %s --raise-scans

// Counters go up or down by any stride, between constant or invariant ends.

// CHECK-LABEL: @stride
// CHECK: scan.scan %{{[^ ]*}} to 4
// CHECK-NEXT: state(
func.func @stride(%a: f32) -> (i32, f32) {
  %start = graph.constant 1 : i32
  %bound = graph.constant 11 : i32
  %stride = graph.constant 3 : i32
  %r:2 = scan.while state(%i = %start : i32, %s = %a : f32) {
    %go = graph.compare lt, %i, %bound : i32
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i32
    scan.yield %next, %y : i32, f32
  }
  return %r#0, %r#1 : i32, f32
}

// CHECK-LABEL: @inclusive
// CHECK: scan.scan %{{[^ ]*}} to 5
// CHECK-NEXT: state(
func.func @inclusive(%a: f32) -> (ui8, f32) {
  %start = graph.constant 250 : ui8
  %bound = graph.constant 254 : ui8
  %stride = graph.constant 1 : ui8
  %r:2 = scan.while state(%i = %start : ui8, %s = %a : f32) {
    %go = graph.compare le, %i, %bound : ui8
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : ui8 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : ui8
    scan.yield %next, %y : ui8, f32
  }
  return %r#0, %r#1 : ui8, f32
}

// CHECK-LABEL: @down
// CHECK: scan.scan %{{[^ ]*}} to 5
// CHECK-NEXT: state(
func.func @down(%a: f32) -> (i16, f32) {
  %start = graph.constant 9 : i16
  %bound = graph.constant 0 : i16
  %stride = graph.constant -2 : i16
  %r:2 = scan.while state(%i = %start : i16, %s = %a : f32) {
    %go = graph.compare ge, %i, %bound : i16
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i16 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i16
    scan.yield %next, %y : i16, f32
  }
  return %r#0, %r#1 : i16, f32
}

// CHECK-LABEL: @unequal
// CHECK: scan.scan %{{[^ ]*}} to 4
// CHECK-NEXT: state(
func.func @unequal(%a: f32) -> (index, f32) {
  %start = graph.constant 2 : index
  %bound = graph.constant 6 : index
  %stride = graph.constant 1 : index
  %r:2 = scan.while state(%i = %start : index, %s = %a : f32) {
    %go = graph.compare ne, %i, %bound : index
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : index to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : index
    scan.yield %next, %y : index, f32
  }
  return %r#0, %r#1 : index, f32
}

// CHECK-LABEL: @never
// CHECK: scan.scan %{{[^ ]*}} to 0
// CHECK-NEXT: state(
func.func @never(%a: f32) -> (i32, f32) {
  %start = graph.constant 4 : i32
  %bound = graph.constant 2 : i32
  %stride = graph.constant 1 : i32
  %r:2 = scan.while state(%i = %start : i32, %s = %a : f32) {
    %go = graph.compare lt, %i, %bound : i32
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i32
    scan.yield %next, %y : i32, f32
  }
  return %r#0, %r#1 : i32, f32
}

// CHECK-LABEL: @unknown_bound
// CHECK: scan.scan
func.func @unknown_bound(%a: f32, %bound: i64) -> (i64, f32) {
  %start = graph.constant 2 : i64
  %stride = graph.constant 1 : i64
  %r:2 = scan.while state(%i = %start : i64, %s = %a : f32) {
    %go = graph.compare lt, %i, %bound : i64
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i64 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i64
    scan.yield %next, %y : i64, f32
  }
  return %r#0, %r#1 : i64, f32
}

// CHECK-LABEL: @unknown_ends
// CHECK: scan.scan
func.func @unknown_ends(%a: f32, %start: i32, %bound: i32) -> (i32, f32) {
  %stride = graph.constant -1 : i32
  %r:2 = scan.while state(%i = %start : i32, %s = %a : f32) {
    %go = graph.compare gt, %i, %bound : i32
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i32
    scan.yield %next, %y : i32, f32
  }
  return %r#0, %r#1 : i32, f32
}

// CHECK-LABEL: @unknown_start
// CHECK: scan.scan
func.func @unknown_start(%a: f32, %start: i32) -> (i32, f32) {
  %bound = graph.constant 9 : i32
  %stride = graph.constant 4 : i32
  %r:2 = scan.while state(%i = %start : i32, %s = %a : f32) {
    %go = graph.compare lt, %i, %bound : i32
    scan.yield %go : i1
  } do(%i, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %next = graph.add %i, %stride : i32
    scan.yield %next, %y : i32, f32
  }
  return %r#0, %r#1 : i32, f32
}

// A counter that reaches an inclusive bound could wrap, but this bound's range leaves it room.
// CHECK-LABEL: @capped_bound
// CHECK: scan.scan
func.func @capped_bound(%n: i8, %a: f32) -> f32 {
  %zero = graph.constant 0 : i8
  %one = graph.constant 1 : i8
  %cap = graph.constant 100 : i8
  %bound = graph.min %n, %cap : i8
  %r:2 = scan.while state(%i = %zero : i8, %s = %a : f32) {
    %go = graph.compare le, %i, %bound : i8
    scan.yield %go : i1
  } do(%i, %s) {
    %y = graph.add %s, %a : f32
    %next = graph.add %i, %one : i8
    scan.yield %next, %y : i8, f32
  }
  return %r#1 : f32
}
