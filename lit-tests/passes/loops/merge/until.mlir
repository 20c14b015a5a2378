// RUN: terrace-opt %s --merge-scans | FileCheck %s
// RUN: %check-pass %s --merge-scans --check-trials 12

// CHECK-LABEL: @same_condition
// CHECK: scan.scan
// CHECK-NOT: scan.scan
func.func @same_condition(%s: f32, %r: f32, %limit: f32) -> (f32, f32) {
  %a:2 = scan.scan %t to 9 state(%x = %s : f32, %z = %r : f32) {
    %y = graph.add %x, %x : f32
    %w = graph.sin %z : f32
    %done = graph.compare gt, %y, %limit : f32
    scan.next %y, %w : f32, f32 until %done
  }
  %b:2 = scan.scan %t to 9 state(%x = %s : f32, %z = %s : f32) {
    %y = graph.add %x, %x : f32
    %w = graph.cos %z : f32
    %done = graph.compare gt, %y, %limit : f32
    scan.next %y, %w : f32, f32 until %done
  }
  return %a#1, %b#1 : f32, f32
}

// CHECK-LABEL: @same_test_of_another_state
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @same_test_of_another_state(%s: f32, %r: f32, %limit: f32) -> (f32, f32) {
  %a:2 = scan.scan %t to 9 state(%x = %s : f32, %z = %r : f32) {
    %y = graph.add %x, %x : f32
    %w = graph.sin %z : f32
    %done = graph.compare gt, %y, %limit : f32
    scan.next %y, %w : f32, f32 until %done
  }
  %b:2 = scan.scan %t to 9 state(%x = %r : f32, %z = %s : f32) {
    %y = graph.add %x, %x : f32
    %w = graph.cos %z : f32
    %done = graph.compare gt, %y, %limit : f32
    scan.next %y, %w : f32, f32 until %done
  }
  return %a#1, %b#1 : f32, f32
}

// CHECK-LABEL: @only_one_stops
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @only_one_stops(%s: f32, %r: f32, %limit: f32) -> (f32, f32) {
  %a:2 = scan.scan %t to 9 state(%x = %s : f32, %z = %r : f32) {
    %y = graph.add %x, %x : f32
    %w = graph.sin %z : f32
    %done = graph.compare gt, %y, %limit : f32
    scan.next %y, %w : f32, f32 until %done
  }
  %b:2 = scan.scan %t to 9 state(%x = %s : f32, %z = %s : f32) {
    %y = graph.add %x, %x : f32
    %w = graph.cos %z : f32
    scan.next %y, %w : f32, f32
  }
  return %a#1, %b#1 : f32, f32
}
