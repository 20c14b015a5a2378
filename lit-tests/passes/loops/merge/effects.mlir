// RUN: terrace-opt %s --merge-scans | FileCheck %s
// RUN: %check-pass %s --merge-scans

// CHECK-LABEL: @both_write
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @both_write(%s: f32) -> (f32, f32, f32) {
  %cell = buffer.alloc [] : memref<f32>
  buffer.store %s, %cell[] : memref<f32>
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    buffer.store %x, %cell[] : memref<f32>
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %b = scan.scan %t to 4 state(%x = %s : f32) {
    buffer.store %x, %cell[] : memref<f32>
    %y = graph.cos %x : f32
    scan.next %y : f32
  }
  %held = buffer.load %cell[] : memref<f32>
  return %a, %b, %held : f32, f32, f32
}

// The scan that writes stays after the store between the two.
// CHECK-LABEL: @one_writes
// CHECK: buffer.store
// CHECK-NEXT: scan.scan
// CHECK-NOT: scan.scan
func.func @one_writes(%s: f32) -> (f32, f32, f32) {
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %cell = buffer.alloc [] : memref<f32>
  buffer.store %s, %cell[] : memref<f32>
  %b = scan.scan %t to 4 state(%x = %s : f32) {
    buffer.store %x, %cell[] : memref<f32>
    %y = graph.cos %x : f32
    scan.next %y : f32
  }
  %held = buffer.load %cell[] : memref<f32>
  return %a, %b, %held : f32, f32, f32
}

// All of the writes happen before the other scan can fail.
// CHECK-LABEL: @one_writes_and_one_may_fail
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @one_writes_and_one_may_fail(%s: f32, %xs: tensor<?xf32>) -> (f32, f32, f32) {
  %cell = buffer.alloc [] : memref<f32>
  buffer.store %s, %cell[] : memref<f32>
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    buffer.store %x, %cell[] : memref<f32>
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %b = scan.scan %t to 4 state(%x = %s : f32) {
    %e = graph.extract %xs[%t] : tensor<?xf32>
    %y = graph.add %x, %e : f32
    scan.next %y : f32
  }
  %held = buffer.load %cell[] : memref<f32>
  return %a, %b, %held : f32, f32, f32
}

// CHECK-LABEL: @guarded
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @guarded(%s: f32, %xs: tensor<?xf32>) -> (f32, f32) {
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %is_number = graph.compare eq, %a, %a : f32
  scan.assert %is_number, "not a number"
  %b = scan.scan %t to 4 state(%x = %s : f32) {
    %e = graph.extract %xs[%t] : tensor<?xf32>
    %y = graph.add %x, %e : f32
    scan.next %y : f32
  }
  return %a, %b : f32, f32
}
