// RUN: terrace-opt %s --convert-onnx-to-graph | FileCheck %s
// RUN: terrace run %s --entry counted --input 3 --input '[1, 2]' | FileCheck %s --check-prefix=COUNTED
// RUN: terrace run %s --entry counted --input=-1 --input '[1, 2]' | FileCheck %s --check-prefix=NEVER
// RUN: terrace run %s --entry until --input 5 | FileCheck %s --check-prefix=UNTIL
// RUN: terrace run %s --entry until --input 0.5 | FileCheck %s --check-prefix=SKIPPED
// RUN: terrace run %s --entry sized_inside --input '[1, 2, 3]' | FileCheck %s --check-prefix=INSIDE
// RUN: terrace run %s --entry backward --input '[[1, 2, 3], [4, 5, 6]]' | FileCheck %s --check-prefix=BACKWARD
// RUN: terrace run %s --entry branch --input false --input '[1, 2]' | FileCheck %s --check-prefix=BRANCH

// CHECK-LABEL: func.func @counted
// CHECK: scan.scan
// CHECK-NOT: until
// CHECK: return
// COUNTED: [8.0, 16.0]
// COUNTED-NEXT: tensor<3xi64> = [0, 1, 2]
// NEVER: [1.0, 2.0]
// NEVER-NEXT: tensor<0xi64>
func.func @counted(%n: tensor<i64>, %x: tensor<?xf32>) -> (!onnx.value, !onnx.value) {
  %none = onnx.none
  %last, %steps = onnx.node "Loop" opset 13 (%n, %none, %x) -> 2 graph "body" {
  ^bb0(%step: !onnx.value, %holds: !onnx.value, %state: !onnx.value):
    %same = onnx.node "Identity" opset 13 (%holds)
    %next = onnx.node "Add" opset 13 (%state, %state)
    onnx.yield %same, %next, %step
  }
  return %last, %steps : !onnx.value, !onnx.value
}

// CHECK-LABEL: func.func @until
// CHECK: scan.next {{.*}} until
// UNTIL: = 0.625
// UNTIL-NEXT: [2.5, 1.25, 0.625]
// SKIPPED: = 0.5
// SKIPPED-NEXT: tensor<0xf32>
func.func @until(%x: tensor<f32>) -> (!onnx.value, !onnx.value) {
  %none = onnx.none
  %one = graph.constant dense<1.0> : tensor<f32>
  %half = graph.constant dense<0.5> : tensor<f32>
  %starts = onnx.node "Greater" opset 13 (%x, %one)
  %last, %all = onnx.node "Loop" opset 13 (%none, %starts, %x) -> 2 graph "body" {
  ^bb0(%step: !onnx.value, %holds: !onnx.value, %state: !onnx.value):
    %next = onnx.node "Mul" opset 13 (%state, %half)
    %goes_on = onnx.node "Greater" opset 13 (%next, %one)
    onnx.yield %goes_on, %next, %next
  }
  return %last, %all : !onnx.value, !onnx.value
}

// INSIDE: tensor<2x2xf32>
// INSIDE-NEXT: [1.0, 2.0],
// INSIDE-NEXT: [2.0, 3.0]]
func.func @sized_inside(%x: tensor<?xf32>) -> !onnx.value {
  %none = onnx.none
  %two = graph.constant dense<2> : tensor<1xi64>
  %windows = onnx.node "Loop" opset 13 (%two, %none) graph "body" {
  ^bb0(%step: !onnx.value, %holds: !onnx.value):
    %start = onnx.node "Unsqueeze" opset 11 (%step) {axes = array<i64: 0>}
    %end = onnx.node "Add" opset 13 (%start, %two)
    %window = onnx.node "Slice" opset 13 (%x, %start, %end)
    onnx.yield %holds, %window
  }
  return %windows : !onnx.value
}

// BACKWARD: [6.0, 15.0]
// BACKWARD: [6.0, 5.0, 3.0],
// BACKWARD-NEXT: [15.0, 11.0, 6.0]]
func.func @backward(%x: tensor<2x?xf32>) -> (!onnx.value, !onnx.value) {
  %zeros = graph.constant dense<0.0> : tensor<2xf32>
  %sum, %sums = onnx.node "Scan" opset 16 (%zeros, %x) {
    num_scan_inputs = 1, scan_input_axes = array<i64: 1>, scan_input_directions = array<i64: 1>,
    scan_output_axes = array<i64: -1>, scan_output_directions = array<i64: 1>
  } -> 2 graph "body" {
  ^bb0(%total: !onnx.value, %column: !onnx.value):
    %next = onnx.node "Add" opset 13 (%total, %column)
    onnx.yield %next, %next
  }
  return %sum, %sums : !onnx.value, !onnx.value
}

// CHECK-LABEL: func.func @branch({{.*}}) -> tensor<?xf32>
// BRANCH: [1.0, 2.0, 1.0, 2.0]
func.func @branch(%c: tensor<i1>, %x: tensor<2xf32>) -> !onnx.value {
  %y = onnx.node "If" opset 13 (%c) graph "then_branch" {
    onnx.yield %x
  } graph "else_branch" {
    %twice = onnx.node "Concat" opset 13 (%x, %x) {axis = 0}
    onnx.yield %twice
  }
  return %y : !onnx.value
}

// A condition that follows from static sizes leaves one branch, so the two may differ in rank.
// CHECK-LABEL: func.func @known({{.*}}) -> tensor<f32>
// CHECK-NOT: scan.if
func.func @known(%x: tensor<1xf32>) -> !onnx.value {
  %one = graph.constant dense<1> : tensor<i64>
  %size = onnx.node "Size" opset 13 (%x)
  %is_one = onnx.node "Equal" opset 13 (%size, %one)
  %y = onnx.node "If" opset 13 (%is_one) graph "then_branch" {
    %squeezed = onnx.node "Squeeze" opset 13 (%x)
    onnx.yield %squeezed
  } graph "else_branch" {
    onnx.yield %x
  }
  return %y : !onnx.value
}
