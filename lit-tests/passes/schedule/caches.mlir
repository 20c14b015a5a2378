// Tiles, strips and alignments follow from the target's caches.

// RUN: terrace-opt %s --fuse --bufferize --tile --select-kernels | FileCheck %s --check-prefix=TILE -DROWS=512
// RUN: terrace-opt %s --set-target=l2-bytes=131072 --fuse --bufferize --tile --select-kernels | FileCheck %s --check-prefix=TILE -DROWS=128
// TILE: buffer.contract {{\[}}[[ROWS]], 128, 64]
func.func @product(%x: tensor<2048x64xf32>, %w: tensor<64x512xf32>) -> tensor<2048x512xf32> {
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<2048x64xf32>, tensor<64x512xf32>) -> tensor<2048x512xf32>
  %z = graph.neg %y : tensor<2048x512xf32>
  return %z : tensor<2048x512xf32>
}

// RUN: terrace-opt %s --fuse --bufferize --call-math | FileCheck %s --check-prefix=STRIP -DPOINTS=1024
// RUN: terrace-opt %s --set-target=l1-bytes=65536 --fuse --bufferize --call-math | FileCheck %s --check-prefix=STRIP -DPOINTS=2048
// STRIP: scan.for {{.*}} to 8192 step [[POINTS]]
func.func @strips(%x: tensor<8192xf32>) -> tensor<8192xf32> {
  %y = graph.exp %x : tensor<8192xf32>
  return %y : tensor<8192xf32>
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
