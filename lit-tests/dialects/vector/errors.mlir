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

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @below {{the mask must pick a lane}}
  %y = vector.shuffle %v, %v [0, 4] : vector<2xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @below {{the mask must pick a lane}}
  %y = vector.shuffle %v, %v [0, 1, 2] : vector<2xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>, %w: vector<4xf32>) {
  // expected-error @below {{both vectors must be vector<2xf32>}}
  %y = vector.shuffle %v, %w [0, 1] : vector<2xf32>, vector<4xf32>
  return
}
