// RUN: terrace-opt %s --hoist-invariants | FileCheck %s
// RUN: %check-pass %s --hoist-invariants

// Nothing moves that may fail, or that would be a waste if it had not run.

// CHECK-LABEL: @may_fail
// CHECK: scan.for
// CHECK: graph.extract
func.func @may_fail(%xs: tensor<1xf32>, %n: index, %a: f32) -> f32 {
  %r = scan.for %i = %n to 1 state(%s = %a : f32) {
    %x = graph.extract %xs[%n] : tensor<1xf32>
    scan.yield %x : f32
  }
  return %r : f32
}

// CHECK-LABEL: @may_not_run
// CHECK: graph.sin
// CHECK: scan.for
// CHECK: graph.exp
func.func @may_not_run(%large: tensor<200xf32>, %small: tensor<2xf32>, %n: index) -> (tensor<200xf32>, tensor<2xf32>) {
  %r:2 = scan.for %i = 0 to %n state(%s = %large : tensor<200xf32>, %t = %small : tensor<2xf32>) {
    %x = graph.exp %large : tensor<200xf32>
    %y = graph.sin %small : tensor<2xf32>
    scan.yield %x, %y : tensor<200xf32>, tensor<2xf32>
  }
  return %r#0, %r#1 : tensor<200xf32>, tensor<2xf32>
}

// CHECK-LABEL: @branch
// CHECK: graph.neg
// CHECK: scan.for
// CHECK: scan.if
// CHECK: graph.exp
func.func @branch(%a: tensor<2xf32>, %b: f32, %taken: i1) -> (tensor<2xf32>, f32) {
  %r:2 = scan.for %i = 0 to 3 state(%s = %a : tensor<2xf32>, %t = %b : f32) {
    %next:2 = scan.if %taken -> (tensor<2xf32>, f32) {
      %x = graph.exp %a : tensor<2xf32>
      %y = graph.neg %b : f32
      scan.yield %x, %y : tensor<2xf32>, f32
    } else {
      scan.yield %s, %t : tensor<2xf32>, f32
    }
    scan.yield %next#0, %next#1 : tensor<2xf32>, f32
  }
  return %r#0, %r#1 : tensor<2xf32>, f32
}
