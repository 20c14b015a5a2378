// RUN: recur-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @cannot_fail
// CHECK-NEXT: return
func.func @cannot_fail(%x: f64) {
  %half = graph.constant 0.5 : f64
  recur.check %half in <0, 1>
  %positive = recur.softplus %x
  recur.check %positive in <0, inf>
  return
}

// CHECK-LABEL: @may_fail
func.func @may_fail(%x: f64) {
  %two = graph.constant 2.0 : f64
  %positive = recur.softplus %x
  // CHECK: recur.check %{{.*}} in <0.0, 1.0>
  recur.check %two in <0, 1>
  // CHECK-NEXT: recur.check %{{.*}} in <0.0, 9.0>
  recur.check %positive in <0, 9>
  // CHECK-NEXT: recur.check %{{.*}} in <1.0, inf>
  recur.check %positive in <1, inf>
  // CHECK-NEXT: recur.check %arg0 in <0.0, inf>
  recur.check %x in <0, inf>
  return
}

// The folder needs nothing but `evaluate`.
// CHECK-LABEL: @folds
// CHECK-NEXT: constant 1.000000e+03 : f64
// CHECK-NEXT: return
func.func @folds() -> f64 {
  %large = graph.constant 1000.0 : f64
  %same = recur.softplus %large
  return %same : f64
}
