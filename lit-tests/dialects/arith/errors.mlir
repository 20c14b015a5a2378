// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @below {{f32}}
  %y = arith.addi %x, %x : f32
  return
}

// -----

func.func @f(%x: ui8) {
  // expected-error @below {{ui8}}
  %y = arith.addi %x, %x : ui8
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{i8}}
  %y = arith.extsi %x : i32 to i8
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{expected}}
  %y = arith.cmpi less, %x, %x : i32
  return
}
