// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{there is no function @missing}}
  call @missing() : () -> ()
  return
}

// -----

func.func private @g(f64)
func.func @f(%x: f32) {
  // expected-error @below {{@g is called as (f32) -> ()}}
  call @g(%x) : (f32) -> ()
  return
}

// -----

func.func @f() -> f32 {
  // expected-error @below {{this returns (), which is not the function's result}}
  return
}

// -----

func.func @f(%c: i1) {
  scan.if %c {
    // expected-error @below {{`return` ends a function, not a region inside one}}
    return
  }
  return
}
