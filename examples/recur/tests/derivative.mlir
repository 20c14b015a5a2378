// RUN: recur-opt %s --differentiate | FileCheck %s

func.func private @softplus(%x: f64) -> f64 {
  %y = recur.softplus %x
  return %y : f64
}

// CHECK-LABEL: @reverse
// CHECK-NEXT: %0 = graph.logistic %arg0
// CHECK-NEXT: return %0
func.func @reverse(%x: f64) -> f64 {
  %y, %slope = autodiff.reverse @softplus(%x) wrt [0] : (f64) -> (f64, f64)
  return %slope : f64
}

// CHECK-LABEL: @forward
// CHECK-NEXT: %0 = graph.logistic %arg0
// CHECK-NEXT: %1 = graph.mul %arg1, %0
// CHECK-NEXT: return %1
func.func @forward(%x: f64, %dx: f64) -> f64 {
  %y, %dy = autodiff.forward @softplus(%x) wrt [0] tangents(%dx) : (f64, f64) -> (f64, f64)
  return %dy : f64
}
