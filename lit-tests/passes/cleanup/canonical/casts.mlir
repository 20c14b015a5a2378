// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @round_trips
// CHECK-NEXT: return %arg0, %arg1
func.func @round_trips(%x: f32, %i: i32) -> (f32, i32) {
  %a = graph.convert %x : f32 to f64
  %b = graph.convert %a : f64 to f32
  %c = graph.bitcast %b : f32 to i32
  %d = graph.bitcast %c : i32 to f32
  %j = graph.convert %i : i32 to f64
  %k = graph.convert %j : f64 to i32
  %l = graph.convert %k : i32 to i32
  return %d, %l : f32, i32
}

// CHECK-LABEL: @low_bits
// CHECK-NEXT: graph.convert %arg0 : i64 to i8
// CHECK-NEXT: return
func.func @low_bits(%i: i64) -> i8 {
  %j = graph.convert %i : i64 to ui32
  %k = graph.convert %j : ui32 to i8
  return %k : i8
}

// These round, saturate or lose a sign on the way.
// CHECK-LABEL: @inexact
// CHECK-COUNT-6: graph.convert
func.func @inexact(%x: f32, %i: i32) -> (f32, i8, i64) {
  %a = graph.convert %x : f32 to bf16
  %b = graph.convert %a : bf16 to f32
  %c = graph.convert %i : i32 to f64
  %d = graph.convert %c : f64 to i8
  %e = graph.convert %i : i32 to ui32
  %f = graph.convert %e : ui32 to i64
  return %b, %d, %f : f32, i8, i64
}
