// RUN: terrace-opt %s --inline | FileCheck %s

// CHECK-NOT: @unused
func.func private @unused(%x: f32) -> f32 {
  %y = call @unused(%x) : (f32) -> f32
  return %y : f32
}

// CHECK: func.func private @outside(f32) -> f32
func.func private @outside(f32) -> f32

// CHECK-LABEL: @main
// CHECK-NEXT: call @outside
func.func @main(%x: f32) -> f32 {
  %y = call @outside(%x) : (f32) -> f32
  return %y : f32
}
