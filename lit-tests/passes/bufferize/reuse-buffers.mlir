// RUN: terrace-opt %s --reuse-buffers | FileCheck %s
// RUN: %check-pass %s --reuse-buffers

// Only one of the two outputs can have the input's memory.
// CHECK-LABEL: @last_reader
// CHECK: %[[OLD:.*]] = buffer.alloc
// CHECK: %[[OTHER:.*]] = buffer.alloc
// CHECK: return %[[OLD]], %[[OTHER]]
func.func @last_reader(%x: memref<8xf32>) -> (memref<8xf32>, memref<8xf32>) {
  %a = buffer.alloc [8] : memref<8xf32>
  buffer.copy %x, %a : memref<8xf32> to memref<8xf32>
  %b = buffer.alloc [8] : memref<8xf32>
  %c = buffer.alloc [8] : memref<8xf32>
  structured.nest (%i < 8) {
    %v = buffer.load %a[%i] : memref<8xf32>
    %negated = graph.neg %v : f32
    %size = graph.abs %v : f32
    buffer.store %negated, %b[%i] : memref<8xf32>
    buffer.store %size, %c[%i] : memref<8xf32>
    graph.yield
  }
  return %b, %c : memref<8xf32>, memref<8xf32>
}

// CHECK-LABEL: @read_afterwards
// CHECK-COUNT-2: buffer.alloc
// CHECK-NOT: buffer.alloc
func.func @read_afterwards(%x: memref<8xf32>) -> (memref<8xf32>, f32) {
  %a = buffer.alloc [8] : memref<8xf32>
  buffer.copy %x, %a : memref<8xf32> to memref<8xf32>
  %tail = buffer.subview %a[4] sizes [4] strides [1] : memref<8xf32> -> memref<4xf32>
  %b = buffer.alloc [8] : memref<8xf32>
  structured.nest (%i < 8) {
    %v = buffer.load %a[%i] : memref<8xf32>
    %negated = graph.neg %v : f32
    buffer.store %negated, %b[%i] : memref<8xf32>
    graph.yield
  }
  %late = buffer.load %tail[0] : memref<4xf32>
  return %b, %late : memref<8xf32>, f32
}

// CHECK-LABEL: @read_at_another_point
// CHECK-COUNT-2: buffer.alloc
// CHECK-NOT: buffer.alloc
func.func @read_at_another_point(%x: memref<4x4xf32>) -> memref<4x4xf32> {
  %a = buffer.alloc [4, 4] : memref<4x4xf32>
  buffer.copy %x, %a : memref<4x4xf32> to memref<4x4xf32>
  %b = buffer.alloc [4, 4] : memref<4x4xf32>
  structured.nest (%i < 4, %j < 4) {
    %here = buffer.load %a[%i, %j] : memref<4x4xf32>
    %across = buffer.load %a[%j, %i] : memref<4x4xf32>
    %difference = graph.sub %here, %across : f32
    buffer.store %difference, %b[%i, %j] : memref<4x4xf32>
    graph.yield
  }
  return %b : memref<4x4xf32>
}

// CHECK-LABEL: @read_by_the_next_step
// CHECK-COUNT-2: buffer.alloc
// CHECK-NOT: buffer.alloc
func.func @read_by_the_next_step(%x: memref<8xf32>, %start: f32) -> f32 {
  %a = buffer.alloc [8] : memref<8xf32>
  buffer.copy %x, %a : memref<8xf32> to memref<8xf32>
  %last = scan.for %t = 0 to 2 state(%ignored = %start : f32) {
    %b = buffer.alloc [8] : memref<8xf32>
    structured.nest (%i < 8) {
      %v = buffer.load %a[%i] : memref<8xf32>
      %negated = graph.neg %v : f32
      buffer.store %negated, %b[%i] : memref<8xf32>
      graph.yield
    }
    %first = buffer.load %b[0] : memref<8xf32>
    scan.yield %first : f32
  }
  return %last : f32
}

// CHECK-LABEL: @argument
// CHECK: buffer.alloc
// CHECK-NOT: buffer.alloc
func.func @argument(%x: memref<8xf32>) -> memref<8xf32> {
  %b = buffer.alloc [8] : memref<8xf32>
  structured.nest (%i < 8) {
    %v = buffer.load %x[%i] : memref<8xf32>
    buffer.store %v, %b[%i] : memref<8xf32>
    graph.yield
  }
  return %b : memref<8xf32>
}
