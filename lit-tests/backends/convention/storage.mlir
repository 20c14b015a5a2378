// Arguments, results and storage become addresses from the frame, and what is not known yet comes from a call.

// RUN: terrace-opt %s --lower-calling-convention | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-SAME: (%[[FRAME:.*]]: memref<i8>)
func.func @main(%x: memref<?xf32>) -> (memref<4xf32>, memref<?xf32>) {
  // CHECK: abi.enter %[[FRAME]]
  // CHECK: %[[ADDRESS:.*]] = abi.get_slot 3 : memref<i8>
  // CHECK: %[[SIZE:.*]] = abi.get_slot 4 : index
  // CHECK: %[[X:.*]] = abi.buffer %[[ADDRESS]], 0 sizes(%[[SIZE]])
  // CHECK: %[[N:.*]] = buffer.dim %[[X]], 0
  %n = buffer.dim %x, 0 : memref<?xf32>

  // Arenas follow each other, aligned.
  // CHECK: abi.buffer %[[FRAME]], 0 : {{.*}} memref<10xi8>
  // CHECK: abi.buffer %[[FRAME]], 64 : {{.*}} memref<20xi8>
  %first = buffer.arena : memref<10xi8>
  %second = buffer.arena : memref<20xi8>

  // CHECK: abi.get_slot 5
  // CHECK-NOT: abi.call
  %fixed = buffer.output 0 : memref<4xf32>

  // CHECK: abi.set_slot 7, %[[N]]
  // CHECK: %[[PROVIDED:.*]] = abi.call
  // CHECK: abi.check %[[PROVIDED]], 1
  %sized = buffer.output 1 sizes(%n) : memref<?xf32>

  // CHECK: abi.product_fits
  // CHECK: abi.check %{{.*}}, 2 : i1
  // CHECK: abi.check %{{.*}}, 3 : i1
  // CHECK: %[[ALLOCATED:.*]] = abi.call
  // CHECK: abi.check %[[ALLOCATED]], 4 : memref<i8>
  // CHECK: %[[SCRATCH:.*]] = abi.buffer %[[ALLOCATED]], 0
  %scratch = buffer.alloc [%n * 2] : memref<?xf32>

  // Accesses and arithmetic are the backend's.
  // CHECK: buffer.load %[[X]][0]
  // CHECK: arith.negf
  // CHECK: buffer.store %{{.*}}, %[[SCRATCH]][1]
  %value = buffer.load %x[0] : memref<?xf32>
  %negated = arith.negf %value : f32
  buffer.store %negated, %scratch[1] : memref<?xf32>

  // CHECK: return{{$}}
  return %fixed, %sized : memref<4xf32>, memref<?xf32>
}
