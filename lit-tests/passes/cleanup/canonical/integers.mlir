// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: ui8) -> ui8 {
  %zero = graph.constant 0 : ui8
  %ones = graph.constant 255 : ui8
  %a = graph.add %zero, %x : ui8
  %b = graph.and %a, %ones : ui8
  %c = graph.or %b, %zero : ui8
  %d = graph.max %c, %zero : ui8
  %e = graph.shift_left %d, %zero : ui8
  %f = graph.min %e, %e : ui8
  %g = graph.not %f : ui8
  %h = graph.not %g : ui8
  return %h : ui8
}

// CHECK-LABEL: @constants
// CHECK-DAG: %[[ZERO:.*]] = graph.constant 0 : i32
// CHECK-DAG: %[[TRUE:.*]] = graph.constant true
// CHECK-NEXT: return %[[ZERO]], %[[ZERO]], %[[TRUE]], %[[TRUE]]
func.func @constants(%x: i32, %c: i1) -> (i32, i32, i1, i1) {
  %zero = graph.constant 0 : i32
  %true = graph.constant true
  %a = graph.mul %x, %zero : i32
  %b = graph.sub %x, %x : i32
  %d = graph.compare le, %x, %x : i32
  %e = graph.or %true, %c : i1
  return %a, %b, %d, %e : i32, i32, i1, i1
}

// CHECK-LABEL: @counter
// CHECK-NEXT: arith.constant -5 : i32
// CHECK-NEXT: graph.add %arg0, %0
// CHECK-NEXT: return
func.func @counter(%x: i32) -> i32 {
  %two = graph.constant 2 : i32
  %seven = graph.constant 7 : i32
  %a = graph.add %x, %two : i32
  %b = graph.sub %a, %seven : i32
  return %b : i32
}

// The power -1 of 0 is 0, but `1 / 0` is -1.
// CHECK-LABEL: @reciprocal
// CHECK: graph.pow
func.func @reciprocal(%x: i32) -> i32 {
  %minus_one = graph.constant -1 : i32
  %a = graph.pow %x, %minus_one : i32
  return %a : i32
}

// CHECK-LABEL: @select
// CHECK-NEXT: return %arg2, %arg1
func.func @select(%c: i1, %x: i32, %y: i32) -> (i32, i32) {
  %false = graph.constant false
  %a = graph.select %false, %x, %y : i32
  %b = graph.select %c, %x, %x : i32
  return %a, %b : i32, i32
}

// CHECK-LABEL: @differs_from_false
// CHECK: %[[OPPOSITE:.*]] = graph.compare eq
// CHECK-NEXT: return %arg0, %[[OPPOSITE]]
func.func @differs_from_false(%flag: i1) -> (i1, i1) {
  %false = graph.constant false
  %same = graph.compare ne, %flag, %false : i1
  %opposite = graph.compare eq, %flag, %false : i1
  return %same, %opposite : i1, i1
}
