// RUN: terrace-opt %s --add-into-windows | FileCheck %s
// RUN: %check-pass %s --add-into-windows

!all = tensor<8xf32>
!part = tensor<2xf32>

// CHECK-LABEL: @running_total
// CHECK-NOT: graph.pad
// CHECK: %[[OLD:.*]] = graph.slice %[[TOTAL:.*]][1] sizes [2] strides [1]
// CHECK-NEXT: %[[NEW:.*]] = graph.add %[[OLD]], %arg0
// CHECK-NEXT: %[[SUM:.*]] = graph.update %[[TOTAL]][1]
// CHECK-NEXT: graph.slice %[[SUM]][2] sizes [2] strides [3]
// CHECK-NOT: graph.pad
func.func @running_total(%y: !part) -> !all {
  %zero = graph.constant 0.0 : f32
  %zeros = graph.constant dense<0.0> : !all
  %r = scan.for %t = 0 to 3 state(%total = %zeros : !all) {
    %p = graph.pad %y with %zero low [1] high [5] interior [0] : !part -> !all
    %s = graph.add %total, %p : !all
    %q = graph.pad %y with %zero low [2] high [2] interior [2] : !part -> !all
    %u = graph.add %q, %s : !all
    scan.yield %u : !all
  }
  return %r : !all
}

// CHECK-LABEL: @integers
// CHECK-NOT: graph.pad
// CHECK: graph.update %arg0[1, 2]
func.func @integers(%x: tensor<3x4xi32>, %y: tensor<2x1xi32>) -> tensor<3x4xi32> {
  %zero = graph.constant 0 : i32
  %p = graph.pad %y with %zero low [1, 2] high [0, 1] interior [0, 0] : tensor<2x1xi32> -> tensor<3x4xi32>
  %s = graph.add %x, %p : tensor<3x4xi32>
  return %s : tensor<3x4xi32>
}

// The sum turns each -0 outside the window into +0.
// CHECK-LABEL: @starts_at_negative_zero
// CHECK: %[[ALL:.*]] = graph.add %{{.*}} : tensor<8xf32>
// CHECK-NEXT: graph.update %[[ALL]][1]
func.func @starts_at_negative_zero(%y: !part) -> !all {
  %zero = graph.constant 0.0 : f32
  %zeros = graph.constant dense<-0.0> : !all
  %r = scan.for %t = 0 to 3 state(%total = %zeros : !all) {
    %p = graph.pad %y with %zero low [1] high [5] interior [0] : !part -> !all
    %s = graph.add %total, %p : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// CHECK-LABEL: @negated_each_step
// CHECK: %[[ALL:.*]] = graph.add %{{.*}} : tensor<8xf32>
// CHECK-NEXT: graph.update %[[ALL]][1]
func.func @negated_each_step(%y: !part) -> !all {
  %zero = graph.constant 0.0 : f32
  %zeros = graph.constant dense<0.0> : !all
  %r = scan.for %t = 0 to 2 state(%total = %zeros : !all) {
    %p = graph.pad %y with %zero low [1] high [5] interior [0] : !part -> !all
    %s = graph.add %total, %p : !all
    %n = graph.neg %s : !all
    scan.yield %n : !all
  }
  return %r : !all
}

// One fill is not zero, one padded tensor is needed anyway, and one window is most of the whole.
// CHECK-LABEL: @kept
// CHECK-NOT: graph.update
// CHECK: return
func.func @kept(%x: tensor<4xi32>, %y: tensor<1xi32>, %z: tensor<3xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %p = graph.pad %y with %one low [1] high [2] interior [0] : tensor<1xi32> -> tensor<4xi32>
  %q = graph.pad %y with %zero low [1] high [2] interior [0] : tensor<1xi32> -> tensor<4xi32>
  %r = graph.pad %z with %zero low [1] high [0] interior [0] : tensor<3xi32> -> tensor<4xi32>
  %0 = graph.add %x, %p : tensor<4xi32>
  %1 = graph.add %0, %q : tensor<4xi32>
  %2 = graph.add %1, %r : tensor<4xi32>
  return %2, %q : tensor<4xi32>, tensor<4xi32>
}
