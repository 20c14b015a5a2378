// RUN: terrace-opt %s --sink-into-branches | FileCheck %s
// RUN: %check-pass %s --sink-into-branches

// Each chain goes to the region that needs it. What both need stays.
// CHECK-LABEL: @two_sides
// CHECK-NEXT: graph.abs
// CHECK-NEXT: scan.if
// CHECK-NEXT: graph.exp
// CHECK-NEXT: graph.tanh
// CHECK-NEXT: scan.yield
// CHECK-NEXT: else
// CHECK-NEXT: graph.sqrt
func.func @two_sides(%c: i1, %x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %shared = graph.abs %x : tensor<8xf32>
  %e = graph.exp %shared : tensor<8xf32>
  %s = graph.sqrt %shared : tensor<8xf32>
  %t = graph.tanh %e : tensor<8xf32>
  %r:2 = scan.if %c -> (tensor<8xf32>, tensor<8xf32>) {
    scan.yield %t, %e : tensor<8xf32>, tensor<8xf32>
  } else {
    scan.yield %s, %x : tensor<8xf32>, tensor<8xf32>
  }
  return %r#0, %r#1 : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @nested
// CHECK-NEXT: scan.switch
// CHECK-NEXT: scan.if
// CHECK-NEXT: graph.exp
func.func @nested(%k: index, %c: i1, %x: f32) -> f32 {
  %e = graph.exp %x : f32
  %r = scan.switch %k -> f32 case {
    %inner = scan.if %c -> f32 { scan.yield %e : f32 } else { scan.yield %x : f32 }
    scan.yield %inner : f32
  } default {
    scan.yield %x : f32
  }
  return %r : f32
}

// It enters the branch, but not the loop in it.
// CHECK-LABEL: @loop_in_branch
// CHECK-NEXT: scan.if
// CHECK-NEXT: graph.exp
// CHECK-NEXT: scan.for
func.func @loop_in_branch(%c: i1, %x: f32) -> f32 {
  %e = graph.exp %x : f32
  %r = scan.if %c -> f32 {
    %sum = scan.for %i = 0 to 3 state(%s = %x : f32) {
      %next = graph.add %s, %e : f32
      scan.yield %next : f32
    }
    scan.yield %sum : f32
  } else {
    scan.yield %x : f32
  }
  return %r : f32
}
