// RUN: terrace-opt %s --plan-memory | FileCheck %s
// RUN: %check-pass %s --plan-memory --check-trials 6

// In each function the last mention of `%a` comes before the first of `%b`, and yet they must not share.

// CHECK-LABEL: func.func @through_a_view
// CHECK-NEXT: buffer.arena : memref<32xi8>
func.func @through_a_view(%x: f32, %y: f32) -> f32 {
  %a = buffer.alloc [1] : memref<1xf32>
  buffer.store %x, %a[0] : memref<1xf32>
  %view = buffer.reshape %a to [] : memref<1xf32> -> memref<f32>
  %b = buffer.alloc [] : memref<f32>
  buffer.store %y, %b[] : memref<f32>
  %z = buffer.load %view[] : memref<f32>
  return %z : f32
}

// CHECK-LABEL: func.func @through_a_branch
// CHECK-NEXT: buffer.arena : memref<32xi8>
func.func @through_a_branch(%which: i1, %other: memref<f32>, %x: f32, %y: f32) -> f32 {
  %chosen = scan.if %which -> memref<f32> {
    %a = buffer.alloc [] : memref<f32>
    buffer.store %x, %a[] : memref<f32>
    scan.yield %a : memref<f32>
  } else {
    scan.yield %other : memref<f32>
  }
  %b = buffer.alloc [] : memref<f32>
  buffer.store %y, %b[] : memref<f32>
  %z = buffer.load %chosen[] : memref<f32>
  return %z : f32
}

// CHECK-LABEL: func.func @through_swapped_states
// CHECK-NEXT: buffer.arena : memref<32xi8>
func.func @through_swapped_states(%other: memref<f32>, %x: f32, %y: f32) -> f32 {
  %a = buffer.alloc [] : memref<f32>
  buffer.store %x, %a[] : memref<f32>
  %first, %second = scan.for %i = 0 to 3 state(%p = %a : memref<f32>, %q = %other : memref<f32>) {
    scan.yield %q, %p : memref<f32>, memref<f32>
  }
  %b = buffer.alloc [] : memref<f32>
  buffer.store %y, %b[] : memref<f32>
  %z = buffer.load %second[] : memref<f32>
  return %z : f32
}

// CHECK-LABEL: func.func @into_the_next_step
// CHECK-NEXT: buffer.arena : memref<32xi8>
func.func @into_the_next_step(%x: f32, %y: f32) -> f32 {
  %a = buffer.alloc [] : memref<f32>
  buffer.store %x, %a[] : memref<f32>
  %last = scan.for %i = 0 to 2 state(%unused = %x : f32) {
    %z = buffer.load %a[] : memref<f32>
    %b = buffer.alloc [] : memref<f32>
    buffer.store %y, %b[] : memref<f32>
    scan.yield %z : f32
  }
  return %last : f32
}
