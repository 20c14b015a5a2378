// RUN: terrace-opt %s --plan-memory | FileCheck %s
// RUN: terrace-opt %s --plan-memory=share=false | FileCheck %s --check-prefix=APART
// RUN: %check-pass %s --plan-memory --check-dynamic-size 0
// RUN: %check-pass %s --plan-memory --check-dynamic-size 9
// RUN: %check-pass %s --plan-memory=share=false --check-dynamic-size 17

// CHECK-LABEL: @chain
// CHECK: scan.assert {{.*}} "out of memory
// CHECK: %[[ARENA:.*]] = buffer.alloc [%[[LINES:.*]] * 128] : memref<?xi8>
// CHECK: buffer.view %[[ARENA]][0] sizes(
// CHECK-NEXT: buffer.view %[[ARENA]][%[[LINES]] * 64] sizes(
// CHECK-NEXT: buffer.view %[[ARENA]][0] sizes(
// CHECK-NEXT: buffer.output 0 sizes(
// APART-LABEL: @chain
// APART: buffer.alloc [%{{.*}} * 192] : memref<?xi8>
func.func @chain(%x: memref<?xf64>) -> memref<?xf64> {
  %n = buffer.dim %x, 0 : memref<?xf64>
  %a = buffer.alloc [%n] : memref<?xf64>
  %b = buffer.alloc [%n] : memref<?xf64>
  %c = buffer.alloc [%n] : memref<?xf64>
  %d = buffer.alloc [%n] : memref<?xf64>
  buffer.copy %x, %a : memref<?xf64> to memref<?xf64>
  buffer.copy %a, %b : memref<?xf64> to memref<?xf64>
  buffer.copy %b, %c : memref<?xf64> to memref<?xf64>
  buffer.copy %c, %d : memref<?xf64> to memref<?xf64>
  return %d : memref<?xf64>
}

// Either may be the larger.
// CHECK-LABEL: @two_sizes
// CHECK: %[[BYTES:.*]] = graph.max
// CHECK-NEXT: %[[ARENA:.*]] = buffer.alloc [%[[BYTES]]] : memref<?xi8>
// CHECK-COUNT-2: buffer.view %[[ARENA]][0]
func.func @two_sizes(%x: memref<?xf64>, %y: memref<?x?xi8>) -> (memref<?xf64>, memref<?x?xi8>) {
  %n = buffer.dim %x, 0 : memref<?xf64>
  %rows = buffer.dim %y, 0 : memref<?x?xi8>
  %columns = buffer.dim %y, 1 : memref<?x?xi8>
  %a = buffer.alloc [%n] : memref<?xf64>
  %b = buffer.alloc [%rows, %columns] : memref<?x?xi8>
  buffer.copy %x, %a : memref<?xf64> to memref<?xf64>
  buffer.copy %a, %x : memref<?xf64> to memref<?xf64>
  buffer.copy %y, %b : memref<?x?xi8> to memref<?x?xi8>
  buffer.copy %b, %y : memref<?x?xi8> to memref<?x?xi8>
  return %x, %y : memref<?xf64>, memref<?x?xi8>
}

// The loop must take no step, and then the call needs no memory.
// CHECK-LABEL: @huge_in_any_case
// CHECK-NOT: buffer.view
// CHECK-COUNT-2: buffer.alloc {{.*}} : memref<8x?xf32>
func.func @huge_in_any_case(%x: memref<?xf32>, %v: f32) {
  %n = buffer.dim %x, 0 : memref<?xf32>
  %huge = graph.constant 1099511627776 : index
  scan.for %i = 0 to 0 {
    %a = buffer.alloc [8, %huge] : memref<8x?xf32>
    buffer.store %v, %a[0, 0] : memref<8x?xf32>
    %b = buffer.alloc [8, %n + %huge] : memref<8x?xf32>
    buffer.store %v, %b[0, 0] : memref<8x?xf32>
    scan.yield
  }
  return
}

// One size depends on the data, and the branch may be what avoids the square.
// CHECK-LABEL: @left_to_run_time
// CHECK-NOT: buffer.view
// CHECK: buffer.alloc {{.*}} : memref<?xf32>
// CHECK: buffer.alloc {{.*}} : memref<?x?xf32>
func.func @left_to_run_time(%x: memref<?xf32>, %count: index, %c: i1, %v: f32) {
  %n = buffer.dim %x, 0 : memref<?xf32>
  %a = buffer.alloc [%count + 1] : memref<?xf32>
  buffer.store %v, %a[0] : memref<?xf32>
  scan.if %c {
    %square = buffer.alloc [%n + 1, %n + 1] : memref<?x?xf32>
    buffer.store %v, %square[0, 0] : memref<?x?xf32>
    scan.yield
  }
  return
}

// These sizes are known only after a load, so the block is allocated there.
// CHECK-LABEL: @sizes_from_data
// CHECK: buffer.load
// CHECK: %[[ARENA:.*]] = buffer.alloc {{.*}} : memref<?xi8>
// CHECK-COUNT-2: buffer.view %[[ARENA]][0]
func.func @sizes_from_data(%x: memref<2xui8>) -> memref<2xui8> {
  %byte = buffer.load %x[0] : memref<2xui8>
  %n = graph.convert %byte : ui8 to index
  %a = buffer.alloc [%n + 1] : memref<?xui8>
  buffer.store %byte, %a[%n] : memref<?xui8>
  %last = buffer.load %a[%n] : memref<?xui8>
  %square = graph.mul %n, %n : index
  %b = buffer.alloc [%square + 1] : memref<?xui8>
  buffer.store %last, %b[%square] : memref<?xui8>
  %again = buffer.load %b[%square] : memref<?xui8>
  buffer.store %again, %x[1] : memref<2xui8>
  return %x : memref<2xui8>
}
