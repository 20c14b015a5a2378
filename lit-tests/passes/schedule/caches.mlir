// Tiles, groups and alignments follow from the target's caches.

// RUN: terrace-opt %s --fuse --bufferize --tile --select-kernels | FileCheck %s --check-prefix=TILE -DROWS=512
// RUN: terrace-opt %s --set-target=l2-bytes=131072 --fuse --bufferize --tile --select-kernels | FileCheck %s --check-prefix=TILE -DROWS=128
// TILE: buffer.contract {{\[}}[[ROWS]], 128, 64]
func.func @product(%x: tensor<2048x64xf32>, %w: tensor<64x512xf32>) -> tensor<2048x512xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<2048x64xf32>, tensor<64x512xf32>) -> tensor<2048x512xf32>
  %z = graph.neg %y : tensor<2048x512xf32>
  return %z : tensor<2048x512xf32>
}

// DEFINE: %{split} = --fuse --bufferize --elide-copies --expand-copies --split-batches
// RUN: terrace-opt %s %{split} | FileCheck %s --check-prefix=GROUP -DROWS=16
// RUN: terrace-opt %s --set-target=l1-bytes=65536 %{split} | FileCheck %s --check-prefix=GROUP -DROWS=32
// GROUP: buffer.alloc {{\[}}[[ROWS]], 64]
func.func @groups(%x: tensor<256x64xf32>) -> tensor<256x64xf32> {
  %last = scan.for %t = 0 to 9 state(%a = %x : tensor<256x64xf32>) {
    %y = graph.tanh %a : tensor<256x64xf32>
    scan.yield %y : tensor<256x64xf32>
  }
  return %last : tensor<256x64xf32>
}

// RUN: terrace-opt %s --fuse --bufferize --plan-memory | FileCheck %s --check-prefix=LINE -DOFFSET=320
// RUN: terrace-opt %s --set-target=cache-line-bytes=128 --fuse --bufferize --plan-memory | FileCheck %s --check-prefix=LINE -DOFFSET=384
// LINE-LABEL: @aligned
// LINE: buffer.view %{{.*}}{{\[}}[[OFFSET]]]
func.func @aligned(%x: memref<68xf32>) {
  %first = buffer.alloc [68] : memref<68xf32>
  %second = buffer.alloc [68] : memref<68xf32>
  buffer.copy %x, %first : memref<68xf32> to memref<68xf32>
  buffer.copy %first, %second : memref<68xf32> to memref<68xf32>
  buffer.copy %second, %x : memref<68xf32> to memref<68xf32>
  return
}
