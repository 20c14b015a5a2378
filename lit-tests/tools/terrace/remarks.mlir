// Both commands print remarks to standard error, once each and with the source line.

// RUN: terrace run %s --input '[1, 2]' --input 2 --remarks 2> %t.remarks | FileCheck %s --check-prefix=RESULT
// RUN: FileCheck %s < %t.remarks
// RUN: terrace bench %s --input '[1, 2]' --input 2 --profile --remarks 2>&1 > /dev/null | FileCheck %s
// RUN: terrace compile %s -o %t.terrace --remarks 2>&1 | FileCheck %s
// RUN: terrace inspect %s --remarks 2>&1 > /dev/null | FileCheck %s
// RUN: terrace-opt %s --cpu-pipeline --remarks -o /dev/null 2>&1 | FileCheck %s
// RESULT-NOT: remark
// RESULT:     [6.0, 6.0]
// CHECK:      remark: a tensor<?xf32> is copied at each step of a loop
// CHECK-NEXT: remarks.mlir:24:11
// CHECK:      %last = scan.for
// CHECK-NOT:  remark:

// Code in the cache does not hide them, and without the flag there are none.
// RUN: rm -rf %t.cache && terrace run %s --input '[1, 2]' --input 2 --cache %t.cache 2>&1 | FileCheck %s --check-prefix=RESULT
// RUN: terrace run %s --input '[1, 2]' --input 2 --cache %t.cache --remarks 2>&1 | FileCheck %s

// They change nothing in the code.
// RUN: terrace compile %s -o - | cmp - %t.terrace

func.func @main(%x: tensor<?xf32>, %steps: index) -> tensor<?xf32> {
  %last = scan.for %i = 0 to %steps state(%y = %x : tensor<?xf32>) {
    %reversed = graph.reverse %y dims [0] : tensor<?xf32>
    %next = graph.add %y, %reversed : tensor<?xf32>
    scan.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
