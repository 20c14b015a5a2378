// REQUIRES: mpi
// Each of these would hang or give garbage on MPI's own collectives. The launcher's time limit has another message.

// RUN: not %mpirun -n 1 terrace run %s --entry sum --input '[1]' : -n 1 terrace run %s --entry sum --input '[1, 2]' \
// RUN:   2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: error: the ranks disagree: rank 0 is at `all_reduce sum` of tensor<1xf32>, and rank 1 at `all_reduce sum` of tensor<2xf32>

// RUN: not %mpirun -n 2 terrace run %s --entry own_root --input '[1]' 2>&1 | FileCheck %s --check-prefix=ROOT
// ROOT: error: the ranks disagree: rank 0 is at `broadcast from 0` of tensor<1xf32>, and rank 1 at `broadcast from 1`

// RUN: not %mpirun -n 1 terrace run %s --entry sum --input '[1]' : -n 1 terrace run %s --entry listen --input 2 \
// RUN:   : -n 1 terrace run %s --entry listen --input 0 2>&1 | FileCheck %s --check-prefix=CYCLE
// CYCLE: error: this would wait forever: ranks 0, 1, 2 wait for each other

// RUN: not %mpirun -n 2 terrace run %s --entry picky --input '{rank}' 2>&1 | FileCheck %s --check-prefix=ASSERT
// ASSERT: error: rank 1 has failed: only rank 0 is welcome

// RUN: not %mpirun -n 1 terrace run %s --entry sum --input '[1]' : -n 1 terrace run %s --entry nothing \
// RUN:   2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: this would wait forever: rank 1 has exited

// RUN: not env TERRACE_JOIN_SECONDS=1 %mpirun -n 1 sleep 30 : -n 1 terrace run %s --entry nothing \
// RUN:   2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: not all ranks have joined the job within 1 s

func.func @nothing() {
  return
}

func.func @sum(%x: tensor<?xf32>) {
  %y = effect.all_reduce sum %x : tensor<?xf32>
  return
}

func.func @own_root(%x: tensor<?xf32>) {
  %me = effect.rank
  %y = effect.broadcast %x from %me : tensor<?xf32>
  return
}

func.func @listen(%peer: index) {
  %x = effect.receive from %peer tag 0 : tensor<f32>
  return
}

func.func @picky(%rank: tensor<i32>) {
  %zero = graph.constant 0 : i32
  %number = graph.extract %rank[] : tensor<i32>
  %is_first = graph.compare eq, %number, %zero : i32
  scan.assert %is_first, "only rank 0 is welcome"
  %all = effect.all_gather %rank : tensor<i32>
  return
}
