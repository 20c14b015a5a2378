// RUN: terrace-opt %s --merge-states --canonicalize | FileCheck %s
// RUN: %check-pass %s --merge-states --canonicalize

// Each is equal to the other only if that is assumed.
// CHECK-LABEL: @mutual
// CHECK: %[[R:.*]] = scan.scan
// CHECK-NEXT: state(%[[X:[a-z0-9]*]] = %arg0 : f32) {
// CHECK-NEXT: graph.sin %[[X]]
// CHECK: return %[[R]], %[[R]]
func.func @mutual(%s: f32) -> (f32, f32) {
  %a, %b = scan.scan %t to 5 state(%x = %s : f32, %y = %s : f32) {
    %p = graph.sin %x : f32
    %q = graph.sin %y : f32
    %u = graph.add %p, %y : f32
    %v = graph.add %x, %q : f32
    scan.next %u, %v : f32, f32
  }
  return %a, %b : f32, f32
}

// CHECK-LABEL: @taps_and_branches
// CHECK: return %[[R:[0-9]*]], %[[R]]
func.func @taps_and_branches(%s: tensor<2xf32>, %c: i1) -> (tensor<2xf32>, tensor<2xf32>) {
  %a, %b = scan.scan %t to 5
      state(%x1, %x2 = %s taps [-1, -2] : tensor<2xf32>) state(%y1, %y2 = %s taps [-1, -2] : tensor<2xf32>) {
    %u = scan.if %c -> tensor<f32> {
      %d = graph.sub %x1, %x2 : tensor<f32>
      scan.yield %d : tensor<f32>
    } else {
      scan.yield %x2 : tensor<f32>
    }
    %v = scan.if %c -> tensor<f32> {
      %d = graph.sub %y1, %y2 : tensor<f32>
      scan.yield %d : tensor<f32>
    } else {
      scan.yield %y2 : tensor<f32>
    }
    scan.next %u, %v : tensor<f32>, tensor<f32>
  }
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @different_starts
// CHECK-COUNT-2: state(
func.func @different_starts(%s: f32, %r: f32) -> (f32, f32) {
  %a, %b = scan.scan %t to 5 state(%x = %s : f32, %y = %r : f32) {
    %u = graph.sin %x : f32
    %v = graph.sin %y : f32
    scan.next %u, %v : f32, f32
  }
  return %a, %b : f32, f32
}

// The first two agree for one step, until the difference between the others reaches them.
// CHECK-LABEL: @late_difference
// CHECK-COUNT-4: state(
func.func @late_difference(%s: f32) -> (f32, f32) {
  %r:4 = scan.scan %t to 5 state(%a = %s : f32, %b = %s : f32, %c = %s : f32, %d = %s : f32) {
    %u = graph.sin %c : f32
    %v = graph.cos %d : f32
    scan.next %c, %d, %u, %v : f32, f32, f32, f32
  }
  return %r#0, %r#1 : f32, f32
}

// CHECK-LABEL: @loads_differ
// CHECK-COUNT-2: state(
func.func @loads_differ(%s: f32) -> (f32, f32) {
  %cell = buffer.alloc [] : memref<f32>
  buffer.store %s, %cell[] : memref<f32>
  %a, %b = scan.scan %t to 5 state(%x = %s : f32, %y = %s : f32) {
    %before = buffer.load %cell[] : memref<f32>
    %u = graph.add %x, %before : f32
    buffer.store %u, %cell[] : memref<f32>
    %after = buffer.load %cell[] : memref<f32>
    %v = graph.add %y, %after : f32
    scan.next %u, %v : f32, f32
  }
  return %a, %b : f32, f32
}
