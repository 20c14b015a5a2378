// RUN: terrace-opt %s --order-for-memory | FileCheck %s
// RUN: %check-pass %s --order-for-memory --check-failures=keep

!row = memref<256xf32>

// CHECK-LABEL: @one_at_a_time
// CHECK: buffer.copy %arg0
// CHECK: buffer.load {{.*}}[1]
// CHECK: buffer.copy %arg1
// CHECK: buffer.load {{.*}}[2]
func.func @one_at_a_time(%x: !row, %y: !row) -> (f32, f32) {
  %a = buffer.alloc [256] : !row
  %b = buffer.alloc [256] : !row
  buffer.copy %x, %a : !row to !row
  buffer.copy %y, %b : !row to !row
  %u = buffer.load %a[1] : !row
  %v = buffer.load %b[2] : !row
  return %u, %v : f32, f32
}

// The assertion may be what keeps the load in range.
// CHECK-LABEL: @nothing_rises_above_a_check
// CHECK: scan.assert {{.*}} "first"
// CHECK: scan.assert {{.*}} "second"
// CHECK: buffer.load {{.*}}[%arg2]
func.func @nothing_rises_above_a_check(%x: !row, %y: !row, %i: index, %p: i1, %q: i1) -> (f32, f32) {
  %a = buffer.alloc [256] : !row
  %b = buffer.alloc [256] : !row
  buffer.copy %x, %a : !row to !row
  buffer.copy %y, %b : !row to !row
  scan.assert %p, "first"
  scan.assert %q, "second"
  %u = buffer.load %a[%i] : !row
  %v = buffer.load %b[2] : !row
  return %u, %v : f32, f32
}

// The second buffer saves what the first overwrites, so both are alive at once.
// CHECK-LABEL: @write_after_read
// CHECK: buffer.copy %arg0, %[[A:.*]] :
// CHECK-NEXT: buffer.copy %arg1, %[[B:.*]] :
// CHECK-NEXT: buffer.copy %[[A]], %arg1
// CHECK-NEXT: buffer.copy %[[B]], %arg0
func.func @write_after_read(%x: !row, %y: !row) -> (!row, !row) {
  %a = buffer.alloc [256] : !row
  %b = buffer.alloc [256] : !row
  buffer.copy %x, %a : !row to !row
  buffer.copy %y, %b : !row to !row
  buffer.copy %a, %y : !row to !row
  buffer.copy %b, %x : !row to !row
  return %x, %y : !row, !row
}

// The branch would gain, but the peak lies after it.
// CHECK-LABEL: @peak_is_elsewhere
// CHECK: buffer.copy %arg0
// CHECK-NEXT: buffer.copy %arg1
func.func @peak_is_elsewhere(%x: !row, %y: !row, %c: i1, %z: f32) -> f32 {
  %chosen = scan.if %c -> f32 {
    %a = buffer.alloc [256] : !row
    %b = buffer.alloc [256] : !row
    buffer.copy %x, %a : !row to !row
    buffer.copy %y, %b : !row to !row
    %u = buffer.load %a[1] : !row
    %v = buffer.load %b[2] : !row
    %sum = graph.add %u, %v : f32
    scan.yield %sum : f32
  } else {
    scan.yield %z : f32
  }
  %large = buffer.alloc [4096] : memref<4096xf32>
  buffer.store %chosen, %large[0] : memref<4096xf32>
  %result = buffer.load %large[0] : memref<4096xf32>
  return %result : f32
}
