// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{`%x` is not defined}}
  %y = graph.neg %x : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{`%x` is defined twice}}
  %x = graph.neg %x : f32
  return
}

// -----

func.func @f(%x: f32, %c: i1) {
  scan.if %c {
    %inner = graph.neg %x : f32
    scan.yield
  }
  // expected-error @below {{`%inner` is not defined}}
  %y = graph.neg %inner : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{graph.frobnicate}}
  %y = graph.frobnicate %x : f32
  return
}

// -----

func.func @f() {
  // expected-error @below {{other}}
  "other.op"() : () -> ()
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{expected `,`}}
  %y = graph.add %x %x : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{result}}
  %y, %z = graph.neg %x : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{a value of type f32 is used as f64}}
  %y = "graph.neg"(%x) : (f64) -> f64
  return
}

// -----

// expected-error @below {{types without a rank are not supported}}
func.func private @f(tensor<*xf32>)

// -----

// expected-error @below {{unsupported element type}}
func.func private @f(tensor<2xcomplex<f16>>)

// -----

// expected-error @below {{unsupported element type `complex<i32>`}}
func.func private @f(complex<i32>)

// -----

// expected-error @below {{`1.0` is not a value of type complex<f32>}}
func.func private @f() attributes {a = dense<[(1.0,2.0), 1.0]> : tensor<2xcomplex<f32>>}

// -----

// expected-error @below {{a pair of numbers is not a value of type f32}}
func.func private @f() attributes {a = (1.0,2.0) : f32}

// -----

// expected-error @below {{is too large}}
func.func private @f(tensor<99999999999999999999xf32>)

// -----

// expected-error @below {{too many elements}}
func.func private @f(tensor<4294967296x4294967296xf32>)

// -----

// expected-error @below {{a vector has one static dimension}}
func.func private @f(vector<2x2xf32>)

// -----

// expected-error @below {{the alias `#missing` is not defined}}
func.func private @f() attributes {a = #missing}

// -----

// expected-error @below {{the attribute `a` is given twice}}
func.func private @f() attributes {a = 1, a = 2}

// -----

!t = f32
// expected-error @below {{the alias `!t` is defined twice}}
!t = f64

// -----

func.func @f() {
  // expected-error @below {{`256` is not a value of type i8}}
  %c = graph.constant 256 : i8
  return
}

// -----

func.func @f() {
  // expected-error @below {{do not have the shape [2, 2]}}
  %c = graph.constant dense<[[1, 2], [3]]> : tensor<2x2xi8>
  return
}

// -----

func.func @f() {
  // expected-error @below {{the data has 3 bytes, but its shape needs 4}}
  %c = graph.constant dense<"0x000000"> : tensor<2xi16>
  return
}

// -----

func.func @f() {
  // expected-error @below {{static shape}}
  %c = graph.constant dense<1> : tensor<?xi8>
  return
}

// -----

// expected-error @below {{is never closed}}
func.func private @f() -> !other.list<f32
func.func private @swallowed(tensor<2xf32>)

// -----

// expected-error @below {{is never closed}}
func.func private @f() attributes {a = #other.pair<tensor<2xf32>}

// -----

// expected-error @below {{is never closed}}
#map = affine_map<(d0) -> (d0)

// -----

// expected-error @below {{is never closed}}
#table = dense<[1, 2] // >
