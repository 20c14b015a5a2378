// RUN: terrace-opt %s --unroll-scans | FileCheck %s
// RUN: %check-pass %s --unroll-scans --check-trials=1

// CHECK-LABEL: @large_state
// CHECK-NOT: scan.scan
func.func @large_state(%x: tensor<2000xi32>, %y: tensor<2000xi32>) -> tensor<2000xi32> {
  %r = scan.scan %t to 5 state(%s = %x : tensor<2000xi32>) {
    %next = graph.add %s, %y : tensor<2000xi32>
    scan.next %next : tensor<2000xi32>
  }
  return %r : tensor<2000xi32>
}

// CHECK-LABEL: @shifts
// CHECK-NOT: scan.scan
func.func @shifts(%x: tensor<40xi32>, %y: tensor<40xi32>) -> tensor<40xi32> {
  %r = scan.scan %t to 5 state(%s = %x : tensor<40xi32>) {
    %next = graph.shift_left %s, %y : tensor<40xi32>
    scan.next %next : tensor<40xi32>
  }
  return %r : tensor<40xi32>
}

// CHECK-LABEL: @batch_of_hashes
// CHECK-NOT: scan.scan
func.func @batch_of_hashes(%x: tensor<2000x2xi32>, %y: tensor<2000xi32>) -> tensor<2000x2xi32> {
  %r = scan.scan %t to 5 state(%s = %x : tensor<2000x2xi32>) {
    %spread = graph.broadcast %y to [2000, 2] dims [0] : tensor<2000xi32> -> tensor<2000x2xi32>
    %next = graph.shift_left %s, %spread : tensor<2000x2xi32>
    scan.next %next : tensor<2000x2xi32>
  }
  return %r : tensor<2000x2xi32>
}

// CHECK-LABEL: @small_state
// CHECK: scan.scan
func.func @small_state(%x: tensor<40xi32>, %y: tensor<40xi32>) -> tensor<40xi32> {
  %r = scan.scan %t to 5 state(%s = %x : tensor<40xi32>) {
    %next = graph.add %s, %y : tensor<40xi32>
    scan.next %next : tensor<40xi32>
  }
  return %r : tensor<40xi32>
}

// CHECK-LABEL: @many_steps
// CHECK: scan.scan
func.func @many_steps(%x: tensor<2000xi32>, %y: tensor<2000xi32>) -> tensor<2000xi32> {
  %r = scan.scan %t to 9 state(%s = %x : tensor<2000xi32>) {
    %next = graph.add %s, %y : tensor<2000xi32>
    scan.next %next : tensor<2000xi32>
  }
  return %r : tensor<2000xi32>
}
