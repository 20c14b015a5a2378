// RUN: terrace-opt %s --sink-into-branches | FileCheck %s --check-prefix=EAGER
// RUN: terrace-opt %s --insert-checks --sink-into-branches=checked=true | FileCheck %s
// RUN: %check-pass %s --insert-checks --sink-into-branches=checked=true
// RUN: terrace run %s --input true --input '[0, 0]' --input '[0, 0]' | FileCheck %s --check-prefix=TAKEN
// RUN: not terrace run %s --input false --input '[0, 0]' --input '[0]' 2>&1 | FileCheck %s --check-prefix=ERROR

// The sum fails if the sizes differ, whichever side is chosen. Once an assertion says so, it can move.

// EAGER-NOT: scan.if
// CHECK: scan.assert
// CHECK: scan.if
// CHECK-NEXT: graph.add
// CHECK-NEXT: graph.exp
// TAKEN: [1.0, 1.0]
// ERROR: shapes differ
func.func @main(%c: i1, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %sum = graph.add %x, %y : tensor<?xf32>
  %e = graph.exp %sum : tensor<?xf32>
  %n = graph.dim %x, 0 : tensor<?xf32>
  %all = graph.broadcast %c to [%n] dims [] : i1 -> tensor<?xi1>
  %r = graph.select %all, %e, %x : tensor<?xf32>
  return %r : tensor<?xf32>
}
