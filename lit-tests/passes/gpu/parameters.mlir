// Kernels are checked against the interpreter by loops.test and the hunt, which run them on the simulator.
// RUN: terrace-opt %s --read-in-kernels --dce | FileCheck %s

// CHECK-LABEL: @passed_on
// CHECK: kernel.upload %arg0, %[[COPY:.*]] :
// CHECK-NOT: buffer.load
// CHECK: kernel.launch
// CHECK: buffer.load %[[COPY]][1]
// CHECK: graph.neg
func.func @passed_on(%rates: memref<2xf32>) -> memref<64xf32> {
  %y = buffer.alloc [64] {device} : memref<64xf32>
  %rate = buffer.load %rates[1] : memref<2xf32>
  %negated = graph.neg %rate : f32
  kernel.launch %block to 1, %thread to 64 {
    buffer.store %negated, %y[%thread] : memref<64xf32>
    scan.yield
  }
  return %y : memref<64xf32>
}

// The host needs this one for itself.
// CHECK-LABEL: @deciding
// CHECK-NOT: kernel.upload
func.func @deciding(%rates: memref<2xf32>) -> memref<64xf32> {
  %y = buffer.alloc [64] {device} : memref<64xf32>
  %rate = buffer.load %rates[1] : memref<2xf32>
  %blocks = graph.convert %rate : f32 to index
  kernel.launch %block to %blocks, %thread to 1 {
    buffer.store %rate, %y[%block] : memref<64xf32>
    scan.yield
  }
  return %y : memref<64xf32>
}
