// Scalars that a function takes or returns stay on the host.

// RUN: terrace-opt %s --place-on-device | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-NOT: kernel.download
// CHECK: return %{{.*}} : f32
func.func @main(%x: memref<8xf32>, %shift: f32) -> f32 {
  %first = buffer.load %x[0] : memref<8xf32>
  %sum = graph.add %first, %shift : f32
  return %sum : f32
}
