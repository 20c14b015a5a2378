// RUN: terrace-opt %s --hoist-sequence-work | FileCheck %s
// RUN: %check-pass %s --hoist-sequence-work --check-failures=keep --check-trials 12 --check-dynamic-size 3
// RUN: %check-pass %s --hoist-sequence-work --check-failures=keep --check-trials 12 --check-dynamic-size 1

// A scan with a sequence that is too short, or a negative number of steps, still fails, and no other does.

// CHECK-LABEL: @any_steps
// CHECK: graph.contract
// CHECK: scan.scan
func.func @any_steps(%xs: tensor<?x3xf32>, %w: tensor<3x4xf32>, %b: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %r = scan.scan %t to %n - 1 sequence(%x = %xs taps [2] : tensor<?x3xf32>) state(%h = %b : tensor<4xf32>) {
    %xw = graph.contract %x, %w batch [] x [] over [0] x [0] : (tensor<3xf32>, tensor<3x4xf32>) -> tensor<4xf32>
    %biased = graph.add %xw, %b : tensor<4xf32>
    %sum = graph.add %biased, %h : tensor<4xf32>
    %y = graph.tanh %sum : tensor<4xf32>
    scan.next %y : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
