// Each subcommand that compiles takes the flags of terrace-opt that print the IR.

// RUN: terrace run %s --input 3 --mlir-print-ir-before=bufferize --mlir-print-ir-after=plan-memory 2> %t.dumps | FileCheck %s --check-prefix=RESULT
// RUN: FileCheck %s < %t.dumps
// RUN: terrace compile %s -o %t.terrace --mlir-print-ir-before=bufferize --mlir-print-ir-after=plan-memory 2>&1 | FileCheck %s
// RUN: terrace inspect %s --mlir-print-ir-before=bufferize --mlir-print-ir-after=plan-memory 2>&1 | FileCheck %s
// RESULT-NOT: IR Dump
// RESULT:     9.0
// CHECK:      IR Dump Before bufferize
// CHECK:      graph.mul
// CHECK:      IR Dump After plan-memory
// CHECK:      memref<f32>
// CHECK-NOT:  IR Dump

// The second compilation of a profile is not shown.
// RUN: terrace bench %s --input 3 --profile --mlir-print-ir-before=bufferize --mlir-print-ir-after=plan-memory 2>&1 | FileCheck %s

// Code in the cache does not hide the passes.
// RUN: rm -rf %t.cache && terrace run %s --input 3 --cache %t.cache
// RUN: terrace run %s --input 3 --cache %t.cache --mlir-print-ir-after-change 2>&1 | FileCheck %s --check-prefix=CHANGE
// CHANGE: IR Dump After bufferize

// RUN: not terrace run %s --input 3 --mlir-print-ir-after=csf 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: there is no pass `csf`

func.func @main(%x: f32) -> f32 {
  %y = graph.mul %x, %x : f32
  return %y : f32
}
