// RUN: not terrace-opt %s --lower-scans 2>&1 | FileCheck %s

// Counting the steps would repeat the store.

// CHECK: error: a scan with traces and effects needs a bound on its number of steps
// CHECK-NEXT: effects.mlir:9:8
// CHECK: this effect cannot be repeated
func.func @stores(%log: memref<f32>, %a: tensor<f32>, %done: i1) -> tensor<?xf32> {
  %r = scan.scan %t trace(tensor<?xf32>) {
    %value = graph.extract %a[] : tensor<f32>
    buffer.store %value, %log[] : memref<f32>
    scan.next emit %a : tensor<f32> until %done
  }
  return %r : tensor<?xf32>
}
