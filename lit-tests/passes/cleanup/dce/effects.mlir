// RUN: terrace-opt %s --dce | FileCheck %s
// RUN: %check-pass %s --dce

// CHECK-LABEL: @never_read
// CHECK-NEXT: return
func.func @never_read(%source: memref<4xf32>, %x: f32) -> f32 {
  %m = buffer.alloc [4] : memref<4xf32>
  %n = buffer.alloc [8] : memref<8xf32>
  scan.for %i = 0 to 4 {
    %y = buffer.load %source[%i] : memref<4xf32>
    buffer.store %y, %m[%i] : memref<4xf32>
    scan.yield
  }
  %half = buffer.subview %n[4] sizes [4] strides [1] : memref<8xf32> -> memref<4xf32>
  buffer.copy %m, %half : memref<4xf32> to memref<4xf32>
  return %x : f32
}

// CHECK-LABEL: @read_through_a_view
// CHECK: buffer.store
func.func @read_through_a_view(%x: f32) -> f32 {
  %m = buffer.alloc [8] : memref<8xf32>
  buffer.store %x, %m[4] : memref<8xf32>
  %half = buffer.subview %m[4] sizes [4] strides [1] : memref<8xf32> -> memref<4xf32>
  %y = buffer.load %half[0] : memref<4xf32>
  return %y : f32
}

// CHECK-LABEL: @seen_outside
// CHECK: scan.if
// CHECK-NEXT: buffer.store
// CHECK: scan.assert
func.func @seen_outside(%m: memref<4xf32>, %c: i1, %x: f32) {
  scan.if %c {
    buffer.store %x, %m[0] : memref<4xf32>
    scan.yield
  }
  %same = graph.compare eq, %x, %x : f32
  scan.assert %same, "it is NaN"
  return
}
