// Right passes go through, at every level.
// RUN: terrace-opt %S/Inputs/filter.mlir --check-semantics --cpu-pipeline -o %t 2>&1 | not grep .

// A wrong one is named, and not its neighbours.
// RUN: not faulty-opt %S/Inputs/filter.mlir --check-semantics --canonicalize --miscompile --cse 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG:      error: the pass `miscompile` changed what @main does
// WRONG-NEXT: filter.mlir:13:1
// WRONG:      element {{.*}} of result 0 was {{.*}}, and is now
// WRONG:      argument 2 is dense<false>

// RUN: not faulty-opt %S/Inputs/filter.mlir --check-semantics=last --miscompile --cse 2>&1 | FileCheck %s --check-prefix=LAST
// LAST: error: one of the passes `miscompile`, `cse` changed what @main does

// One rounding in place of two changes the last bits.
// RUN: terrace-opt %s --check-semantics --form-fma -o %t
// RUN: not terrace-opt %s --check-semantics --check-tolerance=0 --form-fma 2>&1 | FileCheck %s --check-prefix=BITS
// BITS: error: the pass `form-fma` changed what @rounds does

// A call that fails from the start may succeed later, unless that is ruled out.
// RUN: terrace-opt %s --check-semantics --dce -o %t
// RUN: not terrace-opt %s --check-semantics --check-failures=keep --dce 2>&1 | FileCheck %s --check-prefix=KEEP
// KEEP: error: the pass `dce` changed what @fails does
// KEEP: it no longer fails
// RUN: not %check-pass %s 2>&1 | FileCheck %s --check-prefix=FORBID
// FORBID: the call fails before the passes

// What cannot be checked is said.
// RUN: terrace-opt %S/Inputs/filter.mlir --check-semantics --gpu-pipeline -o %t 2>&1 | FileCheck %s --check-prefix=PARTLY
// PARTLY: warning: not every pass was checked: `kernel.{{.*}}` cannot be evaluated
// RUN: echo 'func.func private @f()' | not terrace-opt --check-semantics 2>&1 | FileCheck %s --check-prefix=NOTHING
// NOTHING: error: there is no public function to run
// RUN: echo 'func.func @f() { "a.b"() : () -> () return }' | not terrace-opt --allow-unregistered-dialect --check-semantics 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: `a.b` cannot be evaluated
// UNKNOWN: so the semantics cannot be checked
// RUN: echo 'func.func @f() -> tensor<2xi8> { %%0 = stablehlo.iota dim = 0 : tensor<2xi8> return %%0 : tensor<2xi8> }' > %t.mlir
// RUN: not terrace-opt %t.mlir --check-semantics --convert-stablehlo-to-graph 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: error: `stablehlo.iota` cannot be evaluated

func.func @rounds(%x: tensor<?x20xf32>) -> tensor<?x20xf32> {
  %square = graph.mul %x, %x : tensor<?x20xf32>
  %sum = graph.add %square, %x : tensor<?x20xf32>
  return %sum : tensor<?x20xf32>
}

func.func @fails(%x: tensor<2xf32>) {
  %far = graph.constant 7 : index
  %unused = graph.extract %x[%far] : tensor<2xf32>
  return
}
