// RUN: terrace-opt %s --outline-kernels --split-input-file --verify-diagnostics | FileCheck %s

// Launches that differ only in their buffers and their numbers of blocks share a kernel. A constant does not.
// CHECK-LABEL: func.func @main
// CHECK: kernel.launch_func @kernel0[2](%arg2, %arg0)
// CHECK: kernel.launch_func @kernel0[1](%arg2, %arg1)
// CHECK: kernel.launch_func @kernel1[1](%arg1)
// CHECK: func.func private @kernel0(%arg0: index, %arg1: index, %arg2: f32, %arg3: memref<64xf32>) attributes {kernel.threads = 32
// CHECK: func.func private @kernel1
// CHECK-NEXT: arith.constant 1.0
func.func @main(%a: memref<64xf32>, %b: memref<64xf32>, %x: f32) {
  %one = arith.constant 1.0 : f32
  kernel.launch %block to 2, %thread to 32 {
    buffer.store %x, %a[%block * 32 + %thread] : memref<64xf32>
    scan.yield
  }
  kernel.launch %block to 1, %thread to 32 {
    buffer.store %x, %b[%block * 32 + %thread] : memref<64xf32>
    scan.yield
  }
  kernel.launch %block to 1, %thread to 32 {
    buffer.store %one, %b[%block * 32 + %thread] : memref<64xf32>
    scan.yield
  }
  return
}

// -----

func.func @nested() {
  kernel.launch %block to 1, %thread to 1 {
    // expected-error @below {{a kernel cannot launch another}}
    kernel.launch %inner to 1, %other to 1 {
      scan.yield
    }
    scan.yield
  }
  return
}
