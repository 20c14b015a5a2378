// Launches follow from the target's GPU.

// RUN: terrace-opt %s --decompose --fuse=widen-late=true --bufferize --place-on-device -o %t.placed
// RUN: terrace-opt %t.placed --map-to-grid | FileCheck %s --check-prefixes=CHECK,LARGE
// RUN: terrace-opt %t.placed --set-target="multiprocessors=16 matrix-instructions=false" --map-to-grid | FileCheck %s --check-prefixes=CHECK,SMALL
// RUN: terrace-opt %t.placed --set-target="tile-side=16" --map-to-grid | FileCheck %s --check-prefixes=CHECK,NARROW

// With fewer multiprocessors the tiles are larger.
// CHECK-LABEL: @product
// LARGE: kernel.launch %{{.*}} to 256, %
// SMALL: kernel.launch %{{.*}} to 16, %
// NARROW: kernel.launch %{{.*}} to 1024, %
func.func @product(%a: tensor<512x64xf32>, %b: tensor<64x512xf32>) -> tensor<512x512xf32> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<512x64xf32>, tensor<64x512xf32>) -> tensor<512x512xf32>
  return %c : tensor<512x512xf32>
}

// A sum takes enough blocks to keep the memory busy.
// CHECK-LABEL: @sum
// LARGE: kernel.launch %{{.*}} to 528, %
// SMALL: kernel.launch %{{.*}} to 64, %
func.func @sum(%x: tensor<10000000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<10000000xf32> -> tensor<f32> combine graph.add
  return %y : tensor<f32>
}

// CHECK-LABEL: @half_product
// LARGE:     kernel.mma
// SMALL-NOT: kernel.mma
func.func @half_product(%a: tensor<64x64xbf16>, %b: tensor<64x64xbf16>) -> tensor<64x64xbf16> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  return %c : tensor<64x64xbf16>
}
