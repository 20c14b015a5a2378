// RUN: terrace-opt %s --merge-scans | FileCheck %s
// RUN: %check-pass %s --merge-scans
// RUN: %check-pass %s --merge-scans --check-dynamic-size 0

// What the second needs moves up, and what needs the first stays below.
// CHECK-LABEL: @independent
// CHECK: graph.abs
// CHECK-NEXT: scan.scan
// CHECK-NOT: scan.scan
// CHECK: graph.neg
// CHECK-NOT: scan.scan
func.func @independent(%xs: tensor<?xf32>, %s: tensor<f32>, %h: tensor<2xf32>)
    -> (tensor<f32>, tensor<?xf32>, tensor<2xf32>, tensor<?xf32>) {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %a, %as = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>) state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %p : tensor<f32>
  }
  %minus = graph.neg %a : tensor<f32>
  %start = graph.abs %h : tensor<2xf32>
  %b, %bs = scan.scan %t to %n sequence(%x = %xs backward : tensor<?xf32>)
      state(%p1, %p2 = %start taps [-1, -2] : tensor<2xf32>) trace(backward tensor<?xf32>) {
    %d = graph.sub %p1, %p2 : tensor<f32>
    %q = graph.mul %d, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %x : tensor<f32>
  }
  return %minus, %as, %b, %bs : tensor<f32>, tensor<?xf32>, tensor<2xf32>, tensor<?xf32>
}

// CHECK-LABEL: @different_lengths
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @different_lengths(%s: f32) -> (f32, f32) {
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %b = scan.scan %t to 5 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  return %a, %b : f32, f32
}

// CHECK-LABEL: @captured
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @captured(%s: f32) -> f32 {
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %m = graph.neg %a : f32
  %b = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.add %x, %m : f32
    scan.next %y : f32
  }
  return %b : f32
}

// Joining %a with %d and %b with %c would make each group wait for the other.
// CHECK-LABEL: @crossed
// CHECK-COUNT-4: scan.scan
// CHECK-NOT: scan.scan
func.func @crossed(%s: f32) -> (f32, f32) {
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %b = scan.scan %t to 5 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %c = scan.scan %t to 5 state(%x = %a : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %d = scan.scan %t to 4 state(%x = %b : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  return %c, %d : f32, f32
}

// CHECK-LABEL: @two_chains
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @two_chains(%s: f32) -> (f32, f32) {
  %a = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  %c = scan.scan %t to 5 state(%x = %a : f32) {
    %y = graph.cos %x : f32
    scan.next %y : f32
  }
  %b = scan.scan %t to 4 state(%x = %s : f32) {
    %y = graph.cos %x : f32
    scan.next %y : f32
  }
  %d = scan.scan %t to 5 state(%x = %b : f32) {
    %y = graph.sin %x : f32
    scan.next %y : f32
  }
  return %c, %d : f32, f32
}

// CHECK-LABEL: @large
// CHECK-COUNT-2: scan.scan
// CHECK-NOT: scan.scan
func.func @large(%s: tensor<512xf32>) -> (tensor<512xf32>, tensor<512xf32>) {
  %a = scan.scan %t to 4 state(%x = %s : tensor<512xf32>) {
    %y = graph.sin %x : tensor<512xf32>
    scan.next %y : tensor<512xf32>
  }
  %b = scan.scan %t to 4 state(%x = %s : tensor<512xf32>) {
    %y = graph.cos %x : tensor<512xf32>
    scan.next %y : tensor<512xf32>
  }
  return %a, %b : tensor<512xf32>, tensor<512xf32>
}
