// The error is that of the first access out of range, although the steps before it run in vectors.

// RUN: terrace run %s --input 3 --input 9 --input 9 | FileCheck %s --check-prefix=FITS
// RUN: not terrace run %s --input 11 --input 10 --input 12 2>&1 | FileCheck %s --check-prefix=READ
// RUN: not terrace run %s --input 12 --input 11 --input 10 2>&1 | FileCheck %s --check-prefix=WRITE
// RUN: terrace run %s --input -5 --input 0 --input 2 | FileCheck %s --check-prefix=NO-STEPS
// FITS: [0, 2, 4, 3, 4, 5, 6, 7, 8]
// NO-STEPS: [0, 1]
func.func @main(%n: index, %readable: index, %writable: index) -> tensor<?xi32> {
  %x = graph.iota [%readable] along 0 : tensor<?xi32>
  %y = graph.iota [%writable] along 0 : tensor<?xi32>
  %result = scan.for %i = 0 to %n state(%old = %y : tensor<?xi32>) {
    // READ: index out of range
    // READ: %a = graph.extract
    %a = graph.extract %x[%i] : tensor<?xi32>
    %twice = graph.add %a, %a : i32
    // WRITE: index out of range
    // WRITE: %new = graph.insert
    %new = graph.insert %old[%i] with %twice : tensor<?xi32>
    scan.yield %new : tensor<?xi32>
  }
  return %result : tensor<?xi32>
}
