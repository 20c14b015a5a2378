// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{there is no function @g}}
  %r:2 = autodiff.reverse @g(%x) wrt [0] : (f32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{the arguments must be (f32, i32), not (f32)}}
  %r:2 = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{there is no argument 2}}
  %r:2 = autodiff.reverse @f(%x, %n) wrt [2] : (f32, i32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{argument 0 is named twice}}
  %r:3 = autodiff.reverse @f(%x, %n) wrt [0, 0] : (f32, i32) -> (f32, f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{argument 1 is i32, which has no derivative}}
  %r:2 = autodiff.reverse @f(%x, %n) wrt [1] : (f32, i32) -> (f32, i32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{the results must be (f32, f32), not (f32)}}
  %r = autodiff.reverse @f(%x, %n) wrt [0] : (f32, i32) -> f32
  return
}

// -----

func.func private @f(f32, i32) -> tensor<2xf32>
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{the seeds must be (tensor<2xf32>), not ()}}
  %r:2 = autodiff.reverse @f(%x, %n) wrt [0] : (f32, i32) -> (tensor<2xf32>, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{the tangents must be (f32), not (i32)}}
  %r:2 = autodiff.forward @f(%x, %n) wrt [0] tangents(%n) : (f32, i32, i32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @main(%x: f32, %n: i32) {
  // expected-error @below {{the rule @f must have the type (f32, i32, f32, f32) -> f32}}
  %r = autodiff.custom @f(%x, %n) reverse @f : (f32, i32) -> f32
  return
}
