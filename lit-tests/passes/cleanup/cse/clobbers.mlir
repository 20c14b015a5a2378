// RUN: terrace-opt %s --cse | FileCheck %s
// RUN: %check-pass %s --cse

// CHECK-LABEL: @views_and_copies
// CHECK-COUNT-2: buffer.load
func.func @views_and_copies(%source: memref<8xf32>, %x: f32, %y: f32) -> (f32, f32) {
  %m = buffer.alloc [8] : memref<8xf32>
  %tail = buffer.subview %m[4] sizes [4] strides [1] : memref<8xf32> -> memref<4xf32>
  buffer.store %x, %m[4] : memref<8xf32>
  buffer.store %y, %tail[0] : memref<4xf32>
  %a = buffer.load %m[4] : memref<8xf32>
  buffer.copy %source, %m : memref<8xf32> to memref<8xf32>
  %b = buffer.load %m[4] : memref<8xf32>
  return %a, %b : f32, f32
}

// CHECK-LABEL: @loop
// CHECK: scan.for
// CHECK-NEXT: %[[A:.*]] = buffer.load
// CHECK-NEXT: graph.add %[[A]], %arg0
// CHECK: }
// CHECK-NEXT: buffer.load
func.func @loop(%x: f32, %n: index) -> f32 {
  %sum = buffer.alloc [] : memref<f32>
  %term = buffer.alloc [] : memref<f32>
  buffer.store %x, %sum[] : memref<f32>
  buffer.store %x, %term[] : memref<f32>
  scan.for %i = 0 to %n {
    %a = buffer.load %sum[] : memref<f32>
    %b = buffer.load %term[] : memref<f32>
    %c = graph.add %a, %b : f32
    buffer.store %c, %sum[] : memref<f32>
    scan.yield
  }
  %r = buffer.load %sum[] : memref<f32>
  return %r : f32
}

// CHECK-LABEL: @chosen_buffer
// CHECK: buffer.load
func.func @chosen_buffer(%c: i1, %x: f32, %y: f32) -> f32 {
  %m = buffer.alloc [] : memref<f32>
  %n = buffer.alloc [] : memref<f32>
  %either = scan.if %c -> memref<f32> {
    scan.yield %m : memref<f32>
  } else {
    scan.yield %n : memref<f32>
  }
  buffer.store %x, %m[] : memref<f32>
  buffer.store %y, %either[] : memref<f32>
  %r = buffer.load %m[] : memref<f32>
  return %r : f32
}

// CHECK-LABEL: @call
// CHECK: buffer.load
func.func @call(%x: f32, %y: f32) -> f32 {
  %m = buffer.alloc [] : memref<f32>
  buffer.store %x, %m[] : memref<f32>
  %unused = call @arguments(%m, %m, %x, %y) : (memref<f32>, memref<f32>, f32, f32) -> f32
  %r = buffer.load %m[] : memref<f32>
  return %r : f32
}

// Two arguments may be the same memory.
// CHECK-LABEL: private @arguments
// CHECK: buffer.load
func.func private @arguments(%m: memref<f32>, %n: memref<f32>, %x: f32, %y: f32) -> f32 {
  buffer.store %x, %m[] : memref<f32>
  buffer.store %y, %n[] : memref<f32>
  %r = buffer.load %m[] : memref<f32>
  return %r : f32
}
