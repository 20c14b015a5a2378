// RUN: terrace-opt %s --cse --canonicalize --dce --mlir-print-ir-before=canonicalize --mlir-print-ir-after=cse,dce -o %t 2>&1 | grep Dump | FileCheck %s --check-prefix=CHOSEN
// CHOSEN:      IR Dump After cse
// CHOSEN-NEXT: IR Dump Before canonicalize
// CHOSEN-NEXT: IR Dump After dce
// CHOSEN-NOT:  IR Dump

// RUN: terrace-opt %s --cse --cse --canonicalize --dce --mlir-print-ir-after-change -o %t 2>&1 | grep Dump | FileCheck %s --check-prefix=CHANGE
// CHANGE:      IR Dump After cse
// CHANGE-NEXT: IR Dump After canonicalize
// CHANGE-NOT:  IR Dump

// RUN: not faulty-opt %s --cse --corrupt --mlir-print-ir-after-failure 2>&1 | FileCheck %s --check-prefix=FAILURE
// FAILURE-NOT: After cse
// FAILURE:     IR Dump After corrupt Failed
// FAILURE:     "graph.add"(%undefined, %undefined)

// RUN: not terrace-opt %s --mlir-print-ir-after=csf 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: there is no pass `csf`

// RUN: terrace-opt %s --cse --canonicalize --trace-rewrites -o %t 2>&1 | FileCheck %s --check-prefix=TRACE
// TRACE:      cse: repeated removes graph.mul at loc("{{.*}}watching.mlir":40:8)
// TRACE-NEXT: canonicalize: subtract_negation removes graph.sub at loc({{.*}}), and makes graph.add
// TRACE-NEXT: canonicalize: unused removes graph.neg at

// RUN: terrace-opt %s --cse --canonicalize --mlir-pass-statistics -o %t 2>&1 | FileCheck %s --check-prefix=COUNTS
// COUNTS:      7 6 cse
// COUNTS-NEXT: 1 repeated
// COUNTS-NEXT: 6 5 canonicalize
// COUNTS-NEXT: 1 subtract_negation
// COUNTS-NEXT: 1 unused

// RUN: terrace-opt --show-dialects | FileCheck %s --check-prefix=DIALECTS
// DIALECTS: func Functions and calls
// DIALECTS: scan

// RUN: terrace-opt %s --cpu-pipeline --verify-roundtrip -o %t

func.func @f(%x: f32, %y: f32) -> f32 {
  %a = graph.mul %x, %y : f32
  %b = graph.mul %y, %x : f32
  %sum = graph.add %a, %b : f32
  %n = graph.neg %y : f32
  %r = graph.sub %sum, %n : f32
  return %r : f32
}
