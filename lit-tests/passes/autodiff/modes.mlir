// Requests become ordinary ops, and the ops that control derivatives go.
// RUN: terrace-opt %s --differentiate | FileCheck %s

// CHECK-LABEL: func.func @reverse
// CHECK-NEXT:    %[[Y:.*]] = graph.sin %arg0
// CHECK-NEXT:    %[[SLOPE:.*]] = graph.cos %arg0
// CHECK-NEXT:    return %[[Y]], %[[SLOPE]]
func.func @reverse(%x: f64) -> (f64, f64) {
  %y, %g = autodiff.reverse @sine(%x) wrt [0] : (f64) -> (f64, f64)
  return %y, %g : f64, f64
}

// CHECK-LABEL: func.func @forward
// CHECK:         %[[SLOPE:.*]] = graph.cos %arg0
// CHECK-NEXT:    %[[TANGENT:.*]] = graph.mul %arg1, %[[SLOPE]]
// CHECK-NEXT:    return %{{.*}}, %[[TANGENT]]
func.func @forward(%x: f64, %dx: f64) -> (f64, f64) {
  %y, %dy = autodiff.forward @sine(%x) wrt [0] tangents(%dx) : (f64, f64) -> (f64, f64)
  return %y, %dy : f64, f64
}

// CHECK-LABEL: func.func @no_request
// CHECK-NEXT:    call @sine(%arg0)
func.func @no_request(%x: f64) -> f64 {
  %c = autodiff.stop_gradient %x : f64
  %y = autodiff.custom @sine(%c) : (f64) -> f64
  return %y : f64
}

func.func private @sine(%x: f64) -> f64 {
  %y = graph.sin %x : f64
  return %y : f64
}
