// All that is not supported is named in one message.
// REQUIRES: mlir
// RUN: not terrace run %s 2>&1 | FileCheck %s

// CHECK-DAG: `complex.abs` is not supported
// CHECK-DAG: `memref.extract_aligned_pointer_as_index` is not supported
// CHECK-DAG: the type i7 is not supported
func.func @main(%x: memref<4xf32>, %a: f32, %n: i32) -> (f32, index, i32) {
  %z = complex.create %a, %a : complex<f32>
  %length = complex.abs %z : complex<f32>
  %address = memref.extract_aligned_pointer_as_index %x : memref<4xf32> -> index
  %narrow = arith.trunci %n : i32 to i7
  %wide = arith.extsi %narrow : i7 to i32
  return %length, %address, %wide : f32, index, i32
}

// RUN: %python %S/../../dialects/core/Inputs/nest.py regions 20000 | sed s/scan/scf/ | not terrace-opt 2>&1 | FileCheck %s --check-prefix=DEEP
// DEEP: error: this is nested more than 400 deep
// RUN: %python -c "print('#m = affine_map<(i) -> (' + '- ' * 9999 + 'i)> func.func @f() { linalg.yield }')" | not terrace-opt 2>&1 | FileCheck %s --check-prefix=DEEP
