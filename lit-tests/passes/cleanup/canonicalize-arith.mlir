// RUN: terrace-opt %s --canonicalize --cse | FileCheck %s
// RUN: %check-pass %s --canonicalize --cse --check-integers=-4..4

// CHECK-LABEL: @neutral
// CHECK-NEXT: return %arg0, %arg1 :
func.func @neutral(%x: i32, %y: f32) -> (i32, f32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %all = arith.constant -1 : i32
  %a = arith.addi %zero, %x : i32
  %b = arith.divui %a, %one : i32
  %c = arith.minui %b, %all : i32
  %d = arith.shli %c, %zero : i32
  %e = arith.andi %d, %d : i32
  %unit = arith.constant 1.0 : f32
  %f = arith.mulf %unit, %y : f32
  %true = arith.constant true
  %g = arith.select %true, %f, %unit : f32
  return %e, %g : i32, f32
}

// CHECK-LABEL: @constant
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK-NEXT: return %[[ZERO]], %[[ZERO]], %[[ZERO]] :
func.func @constant(%x: i32) -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %a = arith.muli %x, %zero : i32
  %b = arith.xori %x, %x : i32
  %c = arith.minui %x, %zero : i32
  return %a, %b, %c : i32, i32, i32
}

// CHECK-LABEL: @commuted
// CHECK-NEXT: %[[SUM:.*]] = arith.addi
// CHECK-NEXT: return %[[SUM]], %[[SUM]] :
func.func @commuted(%x: i32, %y: i32) -> (i32, i32) {
  %a = arith.addi %x, %y : i32
  %b = arith.addi %y, %x : i32
  return %a, %b : i32, i32
}

// Signed zeros, NaN and negative numbers tell these from their operands.
// CHECK-LABEL: @kept
// CHECK: arith.addf
// CHECK: arith.mulf
// CHECK: arith.subf
// CHECK: arith.minsi
// CHECK: arith.subi
func.func @kept(%x: i32, %y: f32) -> (f32, f32, f32, i32, i32) {
  %nought = arith.constant 0.0 : f32
  %zero = arith.constant 0 : i32
  %a = arith.addf %y, %nought : f32
  %b = arith.mulf %y, %nought : f32
  %c = arith.subf %y, %y : f32
  %d = arith.minsi %x, %zero : i32
  %e = arith.subi %zero, %x : i32
  return %a, %b, %c, %d, %e : f32, f32, f32, i32, i32
}
