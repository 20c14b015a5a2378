// RUN: not terrace run %s 2>&1 | FileCheck %s --check-prefix=WHICH
// WHICH: error: there is no @main, so the entry must be named
// WHICH: the public functions are [@one, @incomplete]

// Only what the entry reaches is compiled.
// RUN: terrace run %s --entry one | FileCheck %s
// CHECK: arr_0: i32 = 1
// RUN: terrace compile %s --entry one --backend interp --emit ir -o - | FileCheck %s --check-prefix=IR
// IR:     func.func @one
// IR-NOT: @incomplete

// RUN: not terrace run %s --entry incomplete 2>&1 | FileCheck %s --check-prefix=BODY
// BODY: error: @external is needed, but has no body

func.func @one() -> i32 {
  %one = call @helper() : () -> i32
  return %one : i32
}

func.func private @helper() -> i32 {
  %one = graph.constant 1 : i32
  return %one : i32
}

func.func @incomplete() {
  call @external() : () -> ()
  return
}

func.func private @external()
