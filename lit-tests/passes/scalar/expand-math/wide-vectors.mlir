// RUN: terrace-opt %s --pass-pipeline='set-target{vector-bytes=32},expand-math' | FileCheck %s
// RUN: %check-pass %s --pass-pipeline='set-target{vector-bytes=32},expand-math' --check-tolerance 1e-15
// RUN: terrace-opt %s --pass-pipeline='set-target{vector-bytes=32 fma=false},expand-math' | FileCheck %s --check-prefix=CALLS
// RUN: terrace-opt %s --pass-pipeline='set-target{vector-bytes=16},expand-math' | FileCheck %s --check-prefix=CALLS

// The scalar may be a copy of a lane, so it must round alike.
// CHECK-LABEL: @beside_a_wide_vector
// CHECK-NOT: graph.pow
// CHECK: return
// CALLS-LABEL: @beside_a_wide_vector
// CALLS-COUNT-2: graph.pow
func.func @beside_a_wide_vector(%x: f64, %y: f64) -> (f64, vector<4xf64>) {
  %one = graph.pow %x, %y : f64
  %xs = vector.broadcast %x : f64 to vector<4xf64>
  %all = graph.pow %xs, %xs : vector<4xf64>
  return %one, %all : f64, vector<4xf64>
}

// CHECK-LABEL: @few_lanes
// CHECK-COUNT-2: graph.pow
func.func @few_lanes(%x: f64, %y: f64) -> (f64, vector<2xf64>) {
  %one = graph.pow %x, %y : f64
  %xs = vector.broadcast %x : f64 to vector<2xf64>
  %both = graph.pow %xs, %xs : vector<2xf64>
  return %one, %both : f64, vector<2xf64>
}

// The formula is in `f64`, which would not fit.
// CHECK-LABEL: @too_many_lanes
// CHECK: graph.erfc
func.func @too_many_lanes(%x: f32) -> vector<8xf32> {
  %xs = vector.broadcast %x : f32 to vector<8xf32>
  %all = graph.erfc %xs : vector<8xf32>
  return %all : vector<8xf32>
}
