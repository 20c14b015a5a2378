// Kernels are checked against the interpreter by loops.test and the hunt, which run them on the simulator.
// RUN: terrace-opt %s --merge-launches | FileCheck %s

// One block runs both, with a barrier between.
// CHECK-LABEL: @in_turn
// CHECK: kernel.launch %{{.*}} to 1, %{{.*}} to 64
// CHECK: kernel.barrier
// CHECK: scan.if
// CHECK-NOT: kernel.launch
func.func @in_turn(%value: f32, %holds: i1) {
  %x = buffer.alloc [4096] {device} : memref<4096xf32>
  %y = buffer.alloc [4096] {device} : memref<4096xf32>
  kernel.launch %block to 1, %thread to 64 {
    buffer.store %value, %x[%block * 64 + %thread] : memref<4096xf32>
    scan.yield
  }
  kernel.launch %block to 1, %thread to 1 {
    %first = buffer.load %x[1] : memref<4096xf32>
    buffer.store %first, %y[%block * 1 + %thread] : memref<4096xf32>
    scan.yield
  }
  return
}

// The small one gets blocks of its own.
// CHECK-LABEL: @side_by_side
// CHECK: kernel.launch %{{.*}} to 18, %{{.*}} to 256
// CHECK-NOT: kernel.launch
func.func @side_by_side(%value: f32, %holds: i1) {
  %x = buffer.alloc [4096] {device} : memref<4096xf32>
  %y = buffer.alloc [4096] {device} : memref<4096xf32>
  kernel.launch %block to 16, %thread to 256 {
    buffer.store %value, %x[%block * 256 + %thread] : memref<4096xf32>
    scan.yield
  }
  kernel.launch %block to 2, %thread to 64 {
    buffer.store %value, %y[%block * 64 + %thread] : memref<4096xf32>
    scan.yield
  }
  return
}

// Blocks cannot wait for each other.
// CHECK-LABEL: @dependent
// CHECK-COUNT-2: kernel.launch
func.func @dependent(%value: f32, %holds: i1) {
  %x = buffer.alloc [4096] {device} : memref<4096xf32>
  %y = buffer.alloc [4096] {device} : memref<4096xf32>
  kernel.launch %block to 16, %thread to 256 {
    buffer.store %value, %x[%block * 256 + %thread] : memref<4096xf32>
    scan.yield
  }
  kernel.launch %block to 2, %thread to 64 {
    %first = buffer.load %x[1] : memref<4096xf32>
    buffer.store %first, %y[%block * 64 + %thread] : memref<4096xf32>
    scan.yield
  }
  return
}

// Nothing may run after a failure.
// CHECK-LABEL: @checked
// CHECK-COUNT-2: kernel.launch
func.func @checked(%value: f32, %holds: i1) {
  %x = buffer.alloc [4096] {device} : memref<4096xf32>
  %y = buffer.alloc [4096] {device} : memref<4096xf32>
  kernel.launch %block to 1, %thread to 1 {
    scan.assert %holds, "it must hold"
    scan.yield
  }
  kernel.launch %block to 1, %thread to 64 {
    buffer.store %value, %x[%block * 64 + %thread] : memref<4096xf32>
    scan.yield
  }
  return
}
