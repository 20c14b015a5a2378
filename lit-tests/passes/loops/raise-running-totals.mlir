// RUN: terrace-opt %s --raise-running-totals | FileCheck %s
// RUN: %check-pass %s --raise-running-totals
// RUN: terrace-opt %s --raise-running-totals=reassociate=true | FileCheck %s --check-prefix REGROUPED
// RUN: %check-pass %s --raise-running-totals=reassociate=true --check-tolerance 1e-5

// CHECK-LABEL: @sum
// CHECK: graph.running_sum %arg0 from %{{.*}} along 1 :
// CHECK-NOT: graph.reduce_window
func.func @sum(%x: tensor<?x20xf32>) -> tensor<?x20xf32> {
  %zero = arith.constant 0.0 : f32
  %p = graph.pad %x with %zero low [0, 19] high [0, 0] interior [0, 0] : tensor<?x20xf32> -> tensor<?x39xf32>
  %y = graph.reduce_window %p from %zero window [1, 20] strides [1, 1] dilations [1, 1]
      : tensor<?x39xf32> -> tensor<?x20xf32> combine graph.add
  return %y : tensor<?x20xf32>
}

// CHECK-LABEL: @maximum_from_the_end
// CHECK: trace(backward
func.func @maximum_from_the_end(%x: tensor<20xf32>) -> tensor<20xf32> {
  %low = arith.constant 0xFF800000 : f32
  %p = graph.pad %x with %low low [0] high [19] interior [0] : tensor<20xf32> -> tensor<39xf32>
  %y = graph.reduce_window %p from %low window [20] strides [1] dilations [1] : tensor<39xf32> -> tensor<20xf32> combine graph.max
  return %y : tensor<20xf32>
}

// A sum from the end changes its rounding, and padding with ones counts in the total.
// CHECK-LABEL: @declined
// CHECK-NOT: {{scan.scan|graph.running_sum}}
// REGROUPED-LABEL: @declined
// REGROUPED: graph.running_sum {{.*}} backward
// REGROUPED: graph.reduce_window
func.func @declined(%x: tensor<20xf32>) -> (tensor<20xf32>, tensor<20xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %p = graph.pad %x with %zero low [0] high [19] interior [0] : tensor<20xf32> -> tensor<39xf32>
  %a = graph.reduce_window %p from %zero window [20] strides [1] dilations [1] : tensor<39xf32> -> tensor<20xf32> combine graph.add
  %q = graph.pad %x with %one low [19] high [0] interior [0] : tensor<20xf32> -> tensor<39xf32>
  %b = graph.reduce_window %q from %one window [20] strides [1] dilations [1] : tensor<39xf32> -> tensor<20xf32> combine graph.add
  return %a, %b : tensor<20xf32>, tensor<20xf32>
}

// Any combiner will do for a forward total, if it leaves its initial values as they are.
// CHECK-LABEL: @with_position
// CHECK-NOT: graph.reduce_window
// CHECK: scan.scan
func.func @with_position(%x: tensor<20xi32>, %at: tensor<20xi32>) -> (tensor<20xi32>, tensor<20xi32>) {
  %low = graph.constant -99 : i32
  %p = graph.pad %x with %low low [19] high [0] interior [0] : tensor<20xi32> -> tensor<39xi32>
  %q = graph.pad %at with %low low [19] high [0] interior [0] : tensor<20xi32> -> tensor<39xi32>
  %r:2 = graph.reduce_window %p, %q from %low, %low window [20] strides [1] dilations [1]
      : tensor<39xi32>, tensor<39xi32> -> tensor<20xi32>, tensor<20xi32> combine(%a: i32, %i: i32, %b: i32, %j: i32) {
    %wins = graph.compare gt, %b, %a : i32
    %best = graph.max %a, %b : i32
    %where = graph.select %wins, %j, %i : i32
    graph.yield %best, %where : i32, i32
  }
  return %r#0, %r#1 : tensor<20xi32>, tensor<20xi32>
}

// This combiner counts the padding too.
// CHECK-LABEL: @counts_padding
// CHECK: graph.reduce_window
func.func @counts_padding(%x: tensor<20xi32>) -> tensor<20xi32> {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %p = graph.pad %x with %zero low [19] high [0] interior [0] : tensor<20xi32> -> tensor<39xi32>
  %r = graph.reduce_window %p from %zero window [20] strides [1] dilations [1]
      : tensor<39xi32> -> tensor<20xi32> combine(%a: i32, %b: i32) {
    %sum = graph.add %a, %b : i32
    %more = graph.add %sum, %one : i32
    graph.yield %more : i32
  }
  return %r : tensor<20xi32>
}
