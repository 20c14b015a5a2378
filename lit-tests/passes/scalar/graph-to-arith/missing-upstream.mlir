// RUN: terrace-opt %s --convert-graph-to-arith | FileCheck %s
// RUN: %check-pass %s --convert-graph-to-arith --check-tolerance 1e-6

// CHECK-LABEL: @known_power
// CHECK-COUNT-3: arith.muli
// CHECK-NEXT: return
func.func @known_power(%x: i64) -> i64 {
  %five = arith.constant 5 : i64
  %p = graph.pow %x, %five : i64
  return %p : i64
}

// CHECK-LABEL: @any_power
// CHECK: scan.for {{.*}} = 0 to 16
func.func @any_power(%x: i16, %n: i16) -> i16 {
  %p = graph.pow %x, %n : i16
  return %p : i16
}

// CHECK-LABEL: @logistic
// CHECK: math.exp
// CHECK: arith.divf
func.func @logistic(%x: f32) -> f32 {
  %y = graph.logistic %x : f32
  return %y : f32
}
