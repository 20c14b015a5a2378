// RUN: terrace-opt %s --lower-scans | FileCheck %s
// RUN: %check-pass %s --lower-scans --check-failures=keep --check-dynamic-size 2 --check-trials 12

// What the interpreter would reject is asserted, unless it is known to hold.

// CHECK-LABEL: @known
// CHECK-NOT: scan.assert
// CHECK: scan.for
// CHECK-NOT: scan.assert
func.func @known(%xs: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %n = graph.dim %xs, 0 : tensor<?x2xf32>
  %r = scan.scan %t to %n sequence(%x = %xs backward : tensor<?x2xf32>) trace(tensor<?x2xf32>) {
    scan.next emit %x : tensor<2xf32>
  }
  return %r : tensor<?x2xf32>
}

// CHECK-LABEL: @steps
// CHECK: scan.assert {{.*}} "the number of steps is negative"
// CHECK: scan.assert {{.*}} "a sequence is too short"
// CHECK: scan.for
func.func @steps(%xs: tensor<2xf32>, %n: index) -> tensor<?xf32> {
  %r = scan.scan %t to %n - 1 sequence(%x = %xs taps [1] : tensor<2xf32>) trace(tensor<?xf32>) {
    scan.next emit %x : tensor<f32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @runs_out
// CHECK: scan.while
// CHECK: scan.assert {{.*}} "a sequence is too short"
func.func @runs_out(%xs: tensor<?xf32>, %a: tensor<f32>, %done: i1) -> tensor<f32> {
  %r = scan.scan %t sequence(%x = %xs : tensor<?xf32>) state(%s = %a : tensor<f32>) {
    scan.next %x : tensor<f32> until %done
  }
  return %r : tensor<f32>
}

// CHECK-LABEL: @no_rows
// CHECK: scan.assert {{.*}} "a sequence is too short"
func.func @no_rows(%xs: tensor<0xf32>, %n: index) -> tensor<?xf32> {
  %r = scan.scan %t to %n sequence(%x = %xs : tensor<0xf32>) trace(tensor<?xf32>) {
    scan.next emit %x : tensor<f32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @state_grows
// CHECK: scan.for
// CHECK: scan.assert {{.*}} "the state changes shape between steps"
func.func @state_grows(%a: tensor<?xf32>) -> tensor<?xf32> {
  %r = scan.scan %t to 2 state(%s = %a : tensor<?xf32>) {
    %y = graph.concatenate %s, %s along 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scan.next %y : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @row_size
// CHECK: scan.for
// CHECK: scan.assert {{.*}} "a step emits a row whose shape is not that of its trace"
func.func @row_size(%xs: tensor<3x?xf32>, %n: index) -> tensor<3x?xf32> {
  %r = scan.scan %t to 3 sequence(%x = %xs : tensor<3x?xf32>) trace(tensor<3x?xf32> sizes(%n)) {
    scan.next emit %x : tensor<?xf32>
  }
  return %r : tensor<3x?xf32>
}
