// Flags make a pipeline in the order that they are given, after one dash or two.
// RUN: terrace-opt %s --dump-pass-pipeline --form-fma -insert-checks --pass-pipeline=form-fma,form-fma --insert-checks 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: builtin.module(func.func(form-fma,insert-checks,form-fma,form-fma,insert-checks))

// RUN: terrace-opt %s --pass-pipeline='builtin.module(func.func(form-fma))' --mlir-print-ir-after-all --mlir-timing -o %t 2>&1 | FileCheck %s --check-prefix=TRACE
// TRACE:      IR Dump After form-fma
// TRACE:      graph.fma
// TRACE:      ms {{.*}}% parse
// TRACE-NEXT: ms {{.*}}% form-fma
// TRACE-NEXT: ms {{.*}}% print
// TRACE-NEXT: ms 100.0% total

// RUN: not terrace-opt %s --pass-pipeline='form-fma,frobnicate' 2>&1 | FileCheck %s --check-prefix=PASS
// PASS:      error: there is no pass `frobnicate`
// PASS-NEXT: pipeline:1:10

// RUN: not terrace-opt %s --form-fma='eagerly=true' 2>&1 | FileCheck %s --check-prefix=OPTION
// OPTION: error: `form-fma` has no option `eagerly`

// RUN: terrace-opt --help | FileCheck %s --check-prefix=HELP
// HELP: Passes:
// HELP: --form-fma

func.func @f(%x: f32) -> f32 {
  %square = graph.mul %x, %x : f32
  %sum = graph.add %square, %x : f32
  return %sum : f32
}
