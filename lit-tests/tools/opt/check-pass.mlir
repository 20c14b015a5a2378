// RUN: %check-pass %s --form-fma --tolerance 1e-6 --allow-errors

// One rounding in place of two changes the last bits.
// RUN: not %check-pass %s --form-fma 2>&1 | FileCheck %s --check-prefix=BITS
// BITS: error: element {{.*}} of result 0 was {{.*}}, and is now

// RUN: not %check-pass %s 2>&1 | FileCheck %s --check-prefix=FAILS
// FAILS: it fails before and after the passes

// RUN: echo 'func.func private @f()' | not %check-pass 2>&1 | FileCheck %s --check-prefix=NOTHING
// NOTHING: error: there is no public function to run

func.func @rounds(%x: tensor<?x20xf32>) -> tensor<?x20xf32> {
  %square = graph.mul %x, %x : tensor<?x20xf32>
  %sum = graph.add %square, %x : tensor<?x20xf32>
  return %sum : tensor<?x20xf32>
}

// -----

func.func @fails() {
  %false = graph.constant false
  scan.assert %false, "never"
  return
}
