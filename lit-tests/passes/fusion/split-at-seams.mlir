// RUN: terrace-opt %s --split-at-seams | FileCheck %s
// RUN: %check-pass %s --split-at-seams

!all = tensor<10x40xi32>

// A roll along one dimension, and a shift with padding along the other.
// CHECK-LABEL: @stencil
// CHECK-NOT: graph.concatenate
// CHECK-NOT: graph.pad
// CHECK: graph.slice %arg0[1, 1] sizes [9, 39]
// CHECK-NEXT: graph.slice %arg0[0, 0] sizes [9, 39]
// CHECK-NEXT: graph.sub
// CHECK: return
func.func @stencil(%u: !all, %fill: i32) -> !all {
  %head = graph.slice %u[0, 0] sizes [10, 1] strides [1, 1] : !all -> tensor<10x1xi32>
  %tail = graph.slice %u[0, 1] sizes [10, 39] strides [1, 1] : !all -> tensor<10x39xi32>
  %left = graph.concatenate %tail, %head along 1 : (tensor<10x39xi32>, tensor<10x1xi32>) -> !all
  %padded = graph.pad %u with %fill low [1, 0] high [1, 0] interior [0, 0] : !all -> tensor<12x40xi32>
  %above = graph.slice %padded[0, 0] sizes [10, 40] strides [1, 1] : tensor<12x40xi32> -> !all
  %r = graph.sub %left, %above : !all
  return %r : !all
}

// One pad saves no copy.
// CHECK-LABEL: @one_pad
// CHECK: graph.pad
func.func @one_pad(%u: tensor<10x39xi32>, %v: !all, %fill: i32) -> !all {
  %p = graph.pad %u with %fill low [0, 1] high [0, 0] interior [0, 0] : tensor<10x39xi32> -> !all
  %r = graph.add %p, %v : !all
  return %r : !all
}

// CHECK-LABEL: @stored_anyway
// CHECK-COUNT-2: graph.pad
func.func @stored_anyway(%u: tensor<10x39xi32>, %fill: i32) -> (!all, !all) {
  %p = graph.pad %u with %fill low [0, 1] high [0, 0] interior [0, 0] : tensor<10x39xi32> -> !all
  %q = graph.pad %u with %fill low [0, 0] high [0, 1] interior [0, 0] : tensor<10x39xi32> -> !all
  %r = graph.add %p, %q : !all
  return %r, %q : !all, !all
}

// CHECK-LABEL: @short_rows
// CHECK-COUNT-2: graph.pad
func.func @short_rows(%u: tensor<99x3xi32>, %fill: i32) -> tensor<99x4xi32> {
  %p = graph.pad %u with %fill low [0, 1] high [0, 0] interior [0, 0] : tensor<99x3xi32> -> tensor<99x4xi32>
  %q = graph.pad %u with %fill low [0, 0] high [0, 1] interior [0, 0] : tensor<99x3xi32> -> tensor<99x4xi32>
  %r = graph.add %p, %q : tensor<99x4xi32>
  return %r : tensor<99x4xi32>
}
