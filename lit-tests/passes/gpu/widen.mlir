// Kernels are checked against the interpreter by loops.test and the hunt, which run them on the simulator.
// RUN: terrace-opt %s --widen-accesses --canonicalize --dce | FileCheck %s

// CHECK-LABEL: @own_row
// CHECK: scan.for %{{.*}} = 0 to 4
// CHECK-COUNT-2: buffer.load {{.*}}vector<4xf32>
// CHECK-COUNT-8: graph.add {{.*}} : f32
// CHECK: %[[LAST:.*]] = vector.from_elements {{.*}} : vector<4xf32>
// CHECK-NEXT: buffer.store %[[LAST]]
// CHECK-NOT: scan.for
func.func @own_row(%start: f32) -> memref<64x32xf32> {
  %x = buffer.alloc [64, 32] {device} : memref<64x32xf32>
  %y = buffer.alloc [64, 32] {device} : memref<64x32xf32>
  kernel.launch %block to 1, %thread to 64 {
    %last = scan.for %t = 0 to 32 state(%total = %start : f32) {
      %term = buffer.load %x[%thread, %t] : memref<64x32xf32>
      %next = graph.add %total, %term : f32
      buffer.store %next, %y[%thread, %t] : memref<64x32xf32>
      scan.yield %next : f32
    }
    scan.yield
  }
  return %y : memref<64x32xf32>
}

// These rows are not aligned.
// CHECK-LABEL: @odd_rows
// CHECK-NOT: vector<
func.func @odd_rows() -> memref<64xf32> {
  %x = buffer.alloc [64, 3] {device} : memref<64x3xf32>
  %y = buffer.alloc [64] {device} : memref<64xf32>
  kernel.launch %block to 1, %thread to 64 {
    %first = buffer.load %x[%thread, 0] : memref<64x3xf32>
    %second = buffer.load %x[%thread, 1] : memref<64x3xf32>
    %sum = graph.add %first, %second : f32
    buffer.store %sum, %y[%thread] : memref<64xf32>
    scan.yield
  }
  return %y : memref<64xf32>
}

// A step reads what the one before has written.
// CHECK-LABEL: @in_place
// CHECK-NOT: vector<
func.func @in_place() -> memref<64x32xf32> {
  %x = buffer.alloc [64, 32] {device} : memref<64x32xf32>
  kernel.launch %block to 1, %thread to 64 {
    scan.for %t = 0 to 31 {
      %before = buffer.load %x[%thread, %t] : memref<64x32xf32>
      %next = graph.sin %before : f32
      buffer.store %next, %x[%thread, %t + 1] : memref<64x32xf32>
      scan.yield
    }
    scan.yield
  }
  return %x : memref<64x32xf32>
}

// The second element may be read only once the assertion has held.
// CHECK-LABEL: @checked
// CHECK-NOT: vector<
func.func @checked(%holds: i1) -> memref<64xf32> {
  %x = buffer.alloc [64, 2] {device} : memref<64x2xf32>
  %y = buffer.alloc [64] {device} : memref<64xf32>
  kernel.launch %block to 1, %thread to 64 {
    %first = buffer.load %x[%thread, 0] : memref<64x2xf32>
    scan.assert %holds, "it must hold"
    %second = buffer.load %x[%thread, 1] : memref<64x2xf32>
    %sum = graph.add %first, %second : f32
    buffer.store %sum, %y[%thread] : memref<64xf32>
    scan.yield
  }
  return %y : memref<64xf32>
}
