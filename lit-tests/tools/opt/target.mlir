// `set-target` describes the machine to the passes after it, and a pass's own option overrides that.

// RUN: terrace-opt %s --fuse --bufferize --vectorize | FileCheck %s -DLANES=4
// RUN: terrace-opt %s --set-target=vector-bytes=64 --fuse --bufferize --vectorize | FileCheck %s -DLANES=16
// RUN: terrace-opt %s --set-target=vector-bytes=64 --fuse --bufferize --vectorize=width=32 | FileCheck %s -DLANES=8
// RUN: terrace-opt %s --fuse --bufferize --vectorize --set-target=vector-bytes=64 | FileCheck %s -DLANES=4
// CHECK: graph.neg {{.*}} : vector<[[LANES]]xf32>

// RUN: terrace-opt %s --fuse --bufferize --plan-memory | FileCheck %s --check-prefix=WIDE
// RUN: not terrace-opt %s --set-target=pointer-bytes=4 --fuse --bufferize --plan-memory 2>&1 | FileCheck %s --check-prefix=NARROW
// WIDE: buffer.arena : memref<4294967296xi8>
// NARROW: error: the function needs more than 2^31 bytes of memory

func.func @main(%x: tensor<256xf32>) -> tensor<256xf32> {
  %y = graph.neg %x : tensor<256xf32>
  return %y : tensor<256xf32>
}

func.func @large(%x: memref<f32>) {
  %scratch = buffer.alloc [1073741824] : memref<1073741824xf32>
  %value = buffer.load %x[] : memref<f32>
  buffer.store %value, %scratch[0] : memref<1073741824xf32>
  return
}
