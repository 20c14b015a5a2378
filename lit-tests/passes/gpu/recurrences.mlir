// Kernels are checked against JAX by loops.test, and against the interpreter by the hunt.
// RUN: terrace-opt %s --place-on-device --map-to-grid --canonicalize --dce | FileCheck %s --check-prefixes=CHECK,FAST
// RUN: terrace-opt %s --place-on-device=reassociate=false --map-to-grid=reassociate=false --canonicalize --dce | FileCheck %s --check-prefixes=CHECK,STRICT

// Integers come out the same in any grouping, so nothing is tested.
// CHECK-LABEL: @counts
// CHECK-COUNT-2: kernel.launch %{{.*}} to 49, %{{.*}} to 256
// CHECK-NOT: kernel.launch
func.func @counts(%x: memref<100000xi32>, %start: i32) -> memref<100000xi32> {
  %y = buffer.alloc [100000] : memref<100000xi32>
  %last = scan.for %t = 0 to 100000 state(%total = %start : i32) {
    %term = buffer.load %x[%t] : memref<100000xi32>
    %next = graph.add %total, %term : i32
    buffer.store %next, %y[%t] : memref<100000xi32>
    scan.yield %next : i32
  }
  return %y : memref<100000xi32>
}

// The last launch holds the plain loop, for when a chunk has not ended where the next began.
// CHECK-LABEL: @filter
// FAST-COUNT-2: kernel.launch %{{.*}} to 49, %{{.*}} to 256
// FAST: kernel.launch %{{.*}} to 1, %{{.*}} to 256
// FAST: scan.if
// STRICT: kernel.launch %{{.*}} to 1, %{{.*}} to 1
// CHECK: scan.for %{{.*}} = 0 to 100000
// CHECK-NOT: kernel.launch
func.func @filter(%x: memref<100000xf32>, %decay: f32) -> memref<100000xf32> {
  %y = buffer.alloc [100000] : memref<100000xf32>
  %last = scan.for %t = 0 to 100000 state(%level = %decay : f32) {
    %term = buffer.load %x[%t] : memref<100000xf32>
    %next = graph.fma %decay, %level, %term : f32
    buffer.store %next, %y[%t] : memref<100000xf32>
    scan.yield %next : f32
  }
  return %y : memref<100000xf32>
}

// CHECK-LABEL: @nonlinear
// CHECK-NOT: kernel.shuffle
func.func @nonlinear(%x: memref<100000xf32>, %start: f32) -> memref<100000xf32> {
  %y = buffer.alloc [100000] : memref<100000xf32>
  %last = scan.for %t = 0 to 100000 state(%level = %start : f32) {
    %term = buffer.load %x[%t] : memref<100000xf32>
    %next = graph.fma %level, %level, %term : f32
    buffer.store %next, %y[%t] : memref<100000xf32>
    scan.yield %next : f32
  }
  return %y : memref<100000xf32>
}

// The plain loop could not start over, since its input would be gone.
// CHECK-LABEL: @in_place
// CHECK-NOT: kernel.shuffle
func.func @in_place(%x: memref<100000xf32>, %decay: f32) -> memref<100000xf32> {
  %last = scan.for %t = 0 to 100000 state(%level = %decay : f32) {
    %term = buffer.load %x[%t] : memref<100000xf32>
    %next = graph.fma %decay, %level, %term : f32
    buffer.store %next, %x[%t] : memref<100000xf32>
    scan.yield %next : f32
  }
  return %x : memref<100000xf32>
}
