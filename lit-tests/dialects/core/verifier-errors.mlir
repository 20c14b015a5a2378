// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func private @f()
// expected-error @below {{`@f` is defined twice}}
func.func private @f()

// -----

// expected-error @below {{inside a function}}
%c = graph.constant 1 : i8

// -----

func.func @f() {
  // expected-error @below {{must stand at the top level}}
  func.func private @g()
  return
}

// -----

// expected-error @below {{does not end in a terminator}}
func.func @f(%x: f32) {
  %y = graph.neg %x : f32
}

// -----

func.func @f() {
  // expected-error @below {{must be the last op of its region}}
  return
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{`graph.neg` gives f32, not f64}}
  %y = "graph.neg"(%x) : (f32) -> f64
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{operands}}
  %y = "graph.add"(%x) : (f32) -> f32
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{needs the attribute `dimensions`}}
  %y = "graph.reverse"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{the attribute `dimensions` of `graph.reverse` must be}}
  %y = "graph.reverse"(%x) <{dimensions = "all"}> : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{takes 2 regions, not 0}}
  "scan.if"(%c) : (i1) -> ()
  return
}
