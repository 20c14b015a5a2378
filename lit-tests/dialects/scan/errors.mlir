// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%start: tensor<4xf64>, %other: tensor<3xf64>) {
  %last = scan.for %i = 0 to 2 state(%x = %start : tensor<4xf64>) {
    // expected-error @below {{the state changes type between steps}}
    scan.yield %other : tensor<3xf64>
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{the step must be positive}}
  scan.for %i = 0 to 2 step 0 {
    scan.yield
  }
  return
}

// -----

func.func @f(%c: i1, %x: f32) {
  %y = scan.if %c -> f32 {
    scan.yield %x : f32
  } else {
    // expected-error @below {{must end in a `scan.yield` of (f32)}}
    scan.yield
  }
  return
}

// -----

func.func @f(%x: f32) {
  %y = scan.while state(%a = %x : f32) {
    // expected-error @below {{must end in a `scan.yield` of (i1)}}
    scan.yield %a : f32
  } do(%a) {
    scan.yield %a : f32
  }
  return
}

// -----

func.func @f(%xs: tensor<4xf32>) {
  // expected-error @below {{4 steps need 5 rows, and it has 4}}
  scan.scan %t to 4 sequence(%a, %b = %xs taps [0, 1] : tensor<4xf32>) {
    scan.next
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{a scan needs one number of steps, or a stop condition}}
  scan.scan %t {
    scan.next
  }
  return
}

// -----

func.func @f(%start: tensor<1xf32>) {
  // expected-error @below {{starts from 2 rows}}
  %y = scan.scan %t to 4 state(%a = %start taps [-2] : tensor<1xf32>) {
    scan.next %a : tensor<f32>
  }
  return
}
