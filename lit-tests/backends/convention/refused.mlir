// Raw addresses are the compiler's alone.

// RUN: terrace-opt %s --lower-calling-convention --verify-diagnostics
// RUN: not terrace run %s 2>&1 | FileCheck %s
// RUN: not terrace run %s --backend interp 2>&1 | FileCheck %s
// CHECK: error: {{.*}}abi.call

func.func @main() {
  // expected-error @below {{only the compiler may make `abi.call`}}
  abi.call 1000() : () -> ()
  return
}
