// RUN: terrace-opt %s --fast-math | FileCheck %s
// RUN: %check-pass %s --fast-math --check-tolerance 1e-6

// RUN: terrace-opt %s --canonicalize | FileCheck %s --check-prefix=EXACT

// CHECK-LABEL: @zeros
// CHECK-NEXT: %[[ZERO:.*]] = graph.constant 0.0
// CHECK-NEXT: return %[[ZERO]], %arg0, %[[ZERO]]
// EXACT: graph.mul
// EXACT-NEXT: graph.add
// EXACT-NEXT: graph.sub
func.func @zeros(%x: f32) -> (f32, f32, f32) {
  %zero = graph.constant 0.0 : f32
  %a = graph.mul %x, %zero : f32
  %b = graph.add %x, %zero : f32
  %c = graph.sub %x, %x : f32
  return %a, %b, %c : f32, f32, f32
}

// CHECK-LABEL: @inverses
// CHECK-NEXT: graph.abs
// CHECK-NEXT: return %arg0, %0, %0
// EXACT: graph.exp
// EXACT-NEXT: graph.log
func.func @inverses(%x: f64) -> (f64, f64, f64) {
  %e = graph.exp %x : f64
  %a = graph.log %e : f64
  %p = graph.abs %x : f64
  %l = graph.log %p : f64
  %b = graph.exp %l : f64
  %half = graph.constant 0.5 : f64
  %root = graph.pow %p, %half : f64
  %c = graph.mul %root, %root : f64
  return %a, %b, %c : f64, f64, f64
}

// CHECK-LABEL: @scales
// CHECK-NEXT: arith.constant 2.0
// CHECK-NEXT: graph.mul %arg0, %0
// CHECK-NEXT: return
// EXACT: graph.div
func.func @scales(%x: f64) -> f64 {
  %five = graph.constant 5.0 : f64
  %ten = graph.constant 10.0 : f64
  %a = graph.div %x, %five : f64
  %b = graph.mul %a, %ten : f64
  return %b : f64
}

// CHECK-LABEL: @integers
// CHECK-COUNT-2: graph.div
func.func @integers(%x: i32) -> (i32, i32) {
  %three = graph.constant 3 : i32
  %a = graph.div %x, %three : i32
  %b = graph.div %x, %x : i32
  return %a, %b : i32, i32
}
