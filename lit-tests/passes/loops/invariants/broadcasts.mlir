// RUN: terrace-opt %s --hoist-invariants | FileCheck %s
// RUN: %check-pass %s --hoist-invariants

// A large broadcast stays, and is copied out for the ops that leave.

// CHECK-LABEL: @both
// CHECK: graph.broadcast
// CHECK-NEXT: graph.pow
// CHECK-NEXT: scan.scan
// CHECK-NEXT: state(
// CHECK-NEXT: graph.broadcast
func.func @both(%a: tensor<8x8xf32>, %w: tensor<8xf32>) -> tensor<8x8xf32> {
  %r = scan.scan %t to 3 state(%s = %a : tensor<8x8xf32>) {
    %ws = graph.broadcast %w to [8, 8] dims [1] : tensor<8xf32> -> tensor<8x8xf32>
    %p = graph.pow %a, %ws : tensor<8x8xf32>
    %scaled = graph.mul %s, %ws : tensor<8x8xf32>
    %y = graph.add %scaled, %p : tensor<8x8xf32>
    scan.next %y : tensor<8x8xf32>
  }
  return %r : tensor<8x8xf32>
}
