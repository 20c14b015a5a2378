// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xf32>, %y: tensor<1xf32>) {
  // expected-error @below {{the operands of `graph.add` have different types}}
  %z = graph.add %x, %y : tensor<2xf32>
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{`graph.exp` is not defined on i32}}
  %y = graph.exp %x : i32
  return
}

// -----

func.func @f(%c: i1, %x: tensor<2xf32>) {
  // expected-error @below {{the condition must be tensor<2xi1>, not i1}}
  %y = graph.select %c, %x, %x : tensor<2xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{f32 and i64 differ in width}}
  %y = graph.bitcast %x : f32 to i64
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{cannot broadcast a dimension of size 2 to size 3}}
  %y = graph.broadcast %x to [3] dims [0] : tensor<2xf32> -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{differ in their number of elements}}
  %y = graph.reshape %x to [3] : tensor<2xf32> -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>) {
  // expected-error @below {{dimension}}
  %y = graph.transpose %x dims [0, 0] : tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %a: f32) {
  // expected-error @below {{negative or too large}}
  %y = graph.pad %x with %a low [-1] high [0] interior [0] : tensor<2xf32> -> tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{out of range}}
  %y = graph.slice %x[2] sizes [2] strides [2] : tensor<4xf32> -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %i: i32) {
  // expected-error @below {{index}}
  %y = graph.extract %x[%i] : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{dimension 1 of tensor<2x3xf32> does not match dimension 0}}
  %y = graph.contract %x, %x batch [] x [] over [1] x [0] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %zero: f32, %other: f64) {
  %y = graph.reduce %x from %zero over [0] : tensor<4xf32> -> tensor<f32> combine(%a: f32, %b: f32) {
    // expected-error @below {{the combiner must end in a `graph.yield` of (f32)}}
    graph.yield %other : f64
  }
  return
}

// -----

func.func @f(%a: tensor<3x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{tensor<3x3xf32> is not a square matrix for the rows of tensor<2x3xf32>}}
  %x = graph.triangular_solve %a, %b : tensor<3x3xf32>, tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  %y = graph.sort %x along 0 : tensor<4xf32> precedes(%a: f32, %b: f32) {
    // expected-error @below {{the comparator must end in a `graph.yield` of (i1)}}
    graph.yield %a : f32
  }
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{a tensor of i32 or i64 that has a dimension}}
  %y = graph.arg_sort %x first [2] : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xi32>) {
  // expected-error @below {{out of range}}
  %y = graph.arg_sort %x first [5] : tensor<4xi32>
  return
}
