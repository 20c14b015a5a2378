// Without a launcher there is one rank.

// RUN: not terrace run %s --entry unsent --input 0 2>&1 | FileCheck %s --check-prefix=UNSENT
// RUN: not terrace run %s --entry unsent --input 1 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: not terrace run %s --entry misfit --input '[1, 2]' 2>&1 | FileCheck %s --check-prefix=MISFIT

func.func @unsent(%peer: index) {
  // UNSENT: error: this would wait forever: the rank has sent itself nothing with tag 4
  // ABSENT: error: there is no rank 1: the job has 1
  // ABSENT-NEXT: alone.mlir:11:8
  %x = effect.receive from %peer tag 4 : tensor<f32>
  return
}

func.func @misfit(%x: tensor<?xf32>) {
  %me = effect.rank
  effect.send %x to %me tag 0 : tensor<?xf32>
  // MISFIT: error: this expects tensor<3xf32>, but rank 0 has sent tensor<2xf32>
  %y = effect.receive from %me tag 0 : tensor<3xf32>
  return
}
