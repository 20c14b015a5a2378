// REQUIRES: llvm

// The frame is set up before the assertion can leave, while the stack's probes have no register to spoil.
// RUN: terrace compile %s --backend llvm --entry checked --emit asm -o - | FileCheck %s --check-prefix=ASM
// ASM:     entry:
// ASM-NOT: .LBB
// ASM:     sp

func.func @checked(%is_ready: i1, %x: f64) -> f64 {
  scan.assert %is_ready, "not ready"
  %sine = graph.sin %x : f64
  return %sine : f64
}

// The three parallel loops pass their environments in one slot.
// RUN: terrace compile %s --backend llvm --threads 2 --emit llvm -o - | FileCheck %s --check-prefix=LLVM
// LLVM:         define {{.*}}i32 @entry(
// LLVM-NEXT:    [[SLOT:%[0-9]+]] = alloca
// LLVM-COUNT-3: call i32 {{.*}}, ptr nonnull [[SLOT]], i64

// RUN: terrace compile %s --threads 2 --emit clif -o - | FileCheck %s --check-prefix=CLIF
// CLIF:         ss0 = explicit_slot
// CLIF-NOT:     explicit_slot
// CLIF-COUNT-3: call_indirect

func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>, %z: tensor<?xf32>)
    -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %0 = graph.abs %x : tensor<?xf32>
  %1 = graph.sqrt %y : tensor<?xf32>
  %2 = graph.neg %z : tensor<?xf32>
  return %0, %1, %2 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}
