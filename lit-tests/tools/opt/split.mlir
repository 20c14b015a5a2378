// RUN: terrace-opt %s -split-input-file --verify-diagnostics | FileCheck %s
// RUN: not terrace-opt %s --split-input-file 2>&1 | FileCheck %s --check-prefix=ERROR

// CHECK: func.func @same_name(%arg0: f32)
func.func @same_name(%x: f32) -> f32 {
  return %x : f32
}

// -----

// An error in one part does not stop the others, and its line is counted in the whole file.
// ERROR: split.mlir:15:3
func.func @same_name(%x: f32) -> f64 {
  // expected-error @+1 {{not the function's result}}
  return %x : f32
}

// -----

// CHECK: func.func @same_name(%arg0: i8)
// ERROR: func.func @same_name(%arg0: i8)
func.func @same_name(%x: i8) -> i8 {
  return %x : i8
}
