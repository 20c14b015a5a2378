// The printed pipeline is the one that runs.
// RUN: terrace compile %s --emit ir -o %t.ir
// RUN: terrace compile --print-pipeline | xargs -I PIPELINE terrace-opt %s --pass-pipeline=PIPELINE | diff - %t.ir
// RUN: terrace-opt %s --cpu-pipeline | diff - %t.ir

// The lowered IR is a program too.
// RUN: terrace run %t.ir --backend interp --input '[1, 2, 3, 4]' | FileCheck %s
// CHECK: [1.0, 4.0, 9.0, 16.0]

// RUN: terrace compile %s --emit clif -o - | FileCheck %s --check-prefix=CLIF
// CLIF: fmul

// RUN: terrace compile %s --emit asm -o - | FileCheck %s --check-prefix=ASM
// ASM: mul

// RUN: terrace bench %s --input '[1, 2, 3, 4]' --profile | FileCheck %s --check-prefix=BENCH
// BENCH:      compile {{.*}} ms
// BENCH-NEXT: run {{.*}} us
// BENCH-NEXT: arena {{.*}} bytes
// BENCH:      % parse
// BENCH:      % total

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %square = graph.mul %x, %x : tensor<4xf32>
  return %square : tensor<4xf32>
}
