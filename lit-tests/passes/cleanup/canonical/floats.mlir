// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = graph.constant dense<0.0> : tensor<4xf32>
  %minus_zero = graph.constant dense<-0.0> : tensor<4xf32>
  %one = graph.constant dense<1.0> : tensor<4xf32>
  %lowest = graph.constant dense<0xFF800000> : tensor<4xf32>
  %a = graph.add %minus_zero, %x : tensor<4xf32>
  %b = graph.sub %a, %zero : tensor<4xf32>
  %c = graph.mul %one, %b : tensor<4xf32>
  %d = graph.div %c, %one : tensor<4xf32>
  %e = graph.max %lowest, %d : tensor<4xf32>
  %f = graph.pow %e, %one : tensor<4xf32>
  %g = graph.neg %f : tensor<4xf32>
  %h = graph.neg %g : tensor<4xf32>
  return %h : tensor<4xf32>
}

// CHECK-LABEL: @negations
// CHECK-NEXT: graph.sub %arg0, %arg1
// CHECK-NEXT: graph.add %arg0, %arg1
// CHECK-NEXT: return
func.func @negations(%x: f64, %y: f64) -> (f64, f64) {
  %minus_one = graph.constant -1.0 : f64
  %n = graph.mul %y, %minus_one : f64
  %a = graph.add %n, %x : f64
  %b = graph.sub %x, %n : f64
  return %a, %b : f64, f64
}

// The reciprocal of 2^-20 is too large for f16.
// CHECK-LABEL: @division
// CHECK: %[[QUARTER:.*]] = arith.constant 2.5{{0*}}e-01
// CHECK: graph.mul %arg0, %[[QUARTER]]
// CHECK-COUNT-2: graph.div
func.func @division(%x: f16) -> (f16, f16, f16) {
  %four = graph.constant 4.0 : f16
  %three = graph.constant 3.0 : f16
  %tiny = graph.constant 0x0010 : f16
  %a = graph.div %x, %four : f16
  %b = graph.div %x, %three : f16
  %c = graph.div %x, %tiny : f16
  return %a, %b, %c : f16, f16, f16
}

// CHECK-LABEL: @powers
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 1.0
// CHECK-NEXT: graph.mul %arg0, %arg0
// CHECK-NEXT: graph.div %[[ONE]], %arg0
// CHECK-NEXT: return %[[ONE]]
func.func @powers(%x: f32) -> (f32, f32, f32) {
  %zero = graph.constant 0.0 : f32
  %two = graph.constant 2.0 : f32
  %minus_one = graph.constant -1.0 : f32
  %a = graph.pow %x, %zero : f32
  %b = graph.pow %x, %two : f32
  %c = graph.pow %x, %minus_one : f32
  return %a, %b, %c : f32, f32, f32
}

// CHECK-LABEL: @may_be_nan
// CHECK: graph.compare
// CHECK-NEXT: graph.min
func.func @may_be_nan(%x: f32) -> (i1, f32) {
  %lowest = graph.constant 0xFF800000 : f32
  %a = graph.compare eq, %x, %x : f32
  %b = graph.min %x, %lowest : f32
  return %a, %b : i1, f32
}

// CHECK-LABEL: @magnitude_of_negation
// CHECK-NOT: graph.neg
// CHECK: graph.abs
func.func @magnitude_of_negation(%x: f64) -> f64 {
  %negated = graph.neg %x : f64
  %r = graph.abs %negated : f64
  return %r : f64
}
