// RUN: terrace-opt %s --sink-into-branches | FileCheck %s
// RUN: %check-pass %s --sink-into-branches

// CHECK-LABEL: @costly_side
// CHECK: scan.if
// CHECK-NEXT: scan.yield %arg1
// CHECK-NEXT: else
// CHECK-NEXT: graph.tanh
// CHECK-NOT: graph.select
func.func @costly_side(%c: tensor<i1>, %x: tensor<16xf32>) -> tensor<16xf32> {
  %t = graph.tanh %x : tensor<16xf32>
  %not = graph.not %c : tensor<i1>
  %all = graph.broadcast %not to [16] dims [] : tensor<i1> -> tensor<16xi1>
  %r = graph.select %all, %t, %x : tensor<16xf32>
  return %r : tensor<16xf32>
}

// Two selects share the work, so they become one branch.
// CHECK-LABEL: @shared_work
// CHECK: :2 = scan.if %arg0
// CHECK-NEXT: graph.exp
// CHECK-NEXT: graph.extract
// CHECK-NOT: scan.if
func.func @shared_work(%c: i1, %x: tensor<16xf32>, %y: f32) -> (tensor<16xf32>, f32) {
  %e = graph.exp %x : tensor<16xf32>
  %first = graph.extract %e[0] : tensor<16xf32>
  %all = graph.broadcast %c to [16] dims [] : i1 -> tensor<16xi1>
  %r = graph.select %all, %e, %x : tensor<16xf32>
  %s = graph.select %c, %first, %y : f32
  return %r, %s : tensor<16xf32>, f32
}

// CHECK-LABEL: @chain
// CHECK: scan.if
// CHECK-NEXT: graph.tanh
// CHECK-NEXT: graph.exp
// CHECK-NOT: scan.if
func.func @chain(%c: i1, %x: tensor<16xf32>) -> tensor<16xf32> {
  %all = graph.broadcast %c to [16] dims [] : i1 -> tensor<16xi1>
  %t = graph.tanh %x : tensor<16xf32>
  %y = graph.select %all, %t, %x : tensor<16xf32>
  %e = graph.exp %y : tensor<16xf32>
  %z = graph.select %all, %e, %y : tensor<16xf32>
  return %z : tensor<16xf32>
}

// CHECK-LABEL: @cheap_side
// CHECK-NOT: scan.if
func.func @cheap_side(%c: i1, %x: tensor<500xf32>) -> tensor<500xf32> {
  %n = graph.neg %x : tensor<500xf32>
  %all = graph.broadcast %c to [500] dims [] : i1 -> tensor<500xi1>
  %r = graph.select %all, %n, %x : tensor<500xf32>
  return %r : tensor<500xf32>
}

// CHECK-LABEL: @needed_anyway
// CHECK-NOT: scan.if
func.func @needed_anyway(%c: i1, %x: tensor<16xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
  %t = graph.tanh %x : tensor<16xf32>
  %all = graph.broadcast %c to [16] dims [] : i1 -> tensor<16xi1>
  %r = graph.select %all, %t, %x : tensor<16xf32>
  return %r, %t : tensor<16xf32>, tensor<16xf32>
}

// CHECK-LABEL: @mask
// CHECK-NOT: scan.if
func.func @mask(%c: tensor<4xi1>, %x: tensor<4x16xf32>) -> tensor<4x16xf32> {
  %t = graph.tanh %x : tensor<4x16xf32>
  %rows = graph.broadcast %c to [4, 16] dims [0] : tensor<4xi1> -> tensor<4x16xi1>
  %r = graph.select %rows, %t, %x : tensor<4x16xf32>
  return %r : tensor<4x16xf32>
}
