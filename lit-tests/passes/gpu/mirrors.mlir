// RUN: terrace-opt %s --place-on-device --mirror-ports | FileCheck %s
// RUN: terrace-opt %s --place-on-device -o %t.placed
// RUN: %check-pass %t.placed --mirror-ports

// CHECK-LABEL: @read_and_written
// CHECK: %[[X:.*]] = kernel.mirror %arg0
// CHECK-NEXT: kernel.upload %arg0, %[[X]]
// CHECK: %[[RESULT:.*]] = buffer.alloc [%{{.*}}] : memref<?xf32>
// CHECK-NEXT: %[[Y:.*]] = kernel.mirror %[[RESULT]]
// CHECK-NOT: buffer.alloc
// CHECK: kernel.download %[[Y]], %[[RESULT]]
// CHECK-NEXT: return %[[RESULT]]
func.func @read_and_written(%x: memref<?xf32>) -> memref<?xf32> {
  %n = buffer.dim %x, 0 : memref<?xf32>
  %y = buffer.alloc [%n] : memref<?xf32>
  structured.nest (%i < %n) {
    %v = buffer.load %x[%i] : memref<?xf32>
    buffer.store %v, %y[%i] : memref<?xf32>
    graph.yield
  }
  return %y : memref<?xf32>
}

// An argument that is updated and returned goes straight to the result's storage.
// CHECK-LABEL: @updated
// CHECK: %[[RESULT:.*]] = buffer.alloc [50] : memref<50xf32>
// CHECK-NEXT: %[[X:.*]] = kernel.mirror %[[RESULT]]
// CHECK-NEXT: kernel.upload %arg0, %[[X]]
// CHECK: kernel.download %[[X]], %[[RESULT]]
func.func @updated(%x: memref<50xf32>) -> memref<50xf32> {
  %one = arith.constant 1.0 : f32
  buffer.store %one, %x[3] : memref<50xf32>
  return %x : memref<50xf32>
}

// An argument that is written, here through a view, keeps its copy.
// CHECK-LABEL: @scratch
// CHECK: %[[X:.*]] = buffer.alloc [50] {device}
// CHECK-NEXT: kernel.upload %arg0, %[[X]]
func.func @scratch(%x: memref<50xf32>) -> memref<5x10xf32> {
  %rows = buffer.reshape %x to [5, 10] : memref<50xf32> -> memref<5x10xf32>
  %y = buffer.alloc [5, 10] : memref<5x10xf32>
  structured.nest (%i < 5, %j < 10) {
    %v = buffer.load %rows[%i, %j] : memref<5x10xf32>
    %w = graph.neg %v : f32
    buffer.store %w, %rows[%i, %j] : memref<5x10xf32>
    buffer.store %v, %y[%i, %j] : memref<5x10xf32>
    graph.yield
  }
  return %y : memref<5x10xf32>
}

// What a branch gives may be either buffer, so nothing is used in place.
// CHECK-LABEL: @chosen
// CHECK-NOT: kernel.mirror
// CHECK: return
func.func @chosen(%x: memref<50xf32>, %y: memref<50xf32>, %flag: memref<i1>) -> memref<50xf32> {
  %is_first = buffer.load %flag[] : memref<i1>
  %either = scan.if %is_first -> memref<50xf32> {
    scan.yield %x : memref<50xf32>
  } else {
    scan.yield %y : memref<50xf32>
  }
  return %either : memref<50xf32>
}
