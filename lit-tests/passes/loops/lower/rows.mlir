// RUN: terrace-opt %s --lower-scans | FileCheck %s
// RUN: %check-pass %s --lower-scans

// Sequences are sliced where they are first used, and traces are updated, from either end.
// Static sizes need no checks.

// CHECK-LABEL: @both_ways
// CHECK-NOT: scan.assert
// CHECK-COUNT-2: structured.empty
// CHECK: scan.for %[[T:[^ ]*]] = 0 to 4
// CHECK: graph.slice %{{.*}}[-%[[T]] + 5, 0] sizes [1, 2]
// CHECK: graph.slice %{{.*}}[-%[[T]] + 3, 0] sizes [1, 2]
// CHECK: graph.sub
// CHECK-NEXT: graph.slice %{{.*}}[%[[T]], 0] sizes [1, 2]
// CHECK-COUNT-2: graph.update
func.func @both_ways(%xs: tensor<6x2xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>) {
  %r:2 = scan.scan %t to 4 sequence(%x = %xs : tensor<6x2xf32>, %before, %after = %xs backward taps [-1, 1] : tensor<6x2xf32>)
      trace(tensor<4x2xf32>, backward tensor<4x2xf32>) {
    %y = graph.sub %before, %after : tensor<2xf32>
    scan.next emit %x, %y : tensor<2xf32>, tensor<2xf32>
  }
  return %r#0, %r#1 : tensor<4x2xf32>, tensor<4x2xf32>
}

// CHECK-LABEL: @no_steps
// CHECK-NOT: scan.for
// CHECK: graph.broadcast
func.func @no_steps(%xs: tensor<0x2xf32>) -> tensor<0x2xf32> {
  %r = scan.scan %t to 0 sequence(%x = %xs : tensor<0x2xf32>) trace(tensor<0x2xf32>) {
    scan.next emit %x : tensor<2xf32>
  }
  return %r : tensor<0x2xf32>
}
