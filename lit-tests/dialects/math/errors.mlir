// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i32) {
  // expected-error @below {{i32}}
  %y = math.sqrt %x : i32
  return
}
