// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{the position must be one lane}}
  %y = vector.extract %v[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @below {{cannot fill vector<4xf32> with f64}}
  %y = vector.broadcast %x : f64 to vector<4xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{does not have 1 elements}}
  %y = vector.from_elements %x : vector<2xf32>
  return
}
