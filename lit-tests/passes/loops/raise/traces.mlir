// RUN: terrace-opt %s --raise-scans --canonicalize | FileCheck %s
// RUN: %check-pass %s --raise-scans --canonicalize

// A state is a trace if each of its rows is written once, and none is read.

// CHECK-LABEL: @forward
// CHECK: trace(tensor<6x2xf32>)
// CHECK-NOT: graph.update
func.func @forward(%old: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<6x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<6> : tensor<i64>
  %r:3 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>, %ys = %old : tensor<6x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s, %ys) {
    %integer = graph.extract %i[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %y = graph.sin %s : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<6x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y, %new : tensor<i64>, tensor<1x2xf32>, tensor<6x2xf32>
  }
  return %r#2 : tensor<6x2xf32>
}

// CHECK-LABEL: @backward
// CHECK: trace(backward tensor<6x2xf32>)
// CHECK-NOT: graph.update
func.func @backward(%old: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<6x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<6> : tensor<i64>
  %r:3 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>, %ys = %old : tensor<6x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s, %ys) {
    %left = graph.sub %bound, %i : tensor<i64>
    %j = graph.sub %left, %one : tensor<i64>
    %integer = graph.extract %j[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %y = graph.sin %s : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<6x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y, %new : tensor<i64>, tensor<1x2xf32>, tensor<6x2xf32>
  }
  return %r#2 : tensor<6x2xf32>
}

// CHECK-LABEL: @leaves_a_row
// CHECK: scan.scan
// CHECK-NOT: trace(
// CHECK: graph.update
func.func @leaves_a_row(%old: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<6x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<5> : tensor<i64>
  %r:3 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>, %ys = %old : tensor<6x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s, %ys) {
    %integer = graph.extract %i[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %y = graph.sin %s : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<6x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y, %new : tensor<i64>, tensor<1x2xf32>, tensor<6x2xf32>
  }
  return %r#2 : tensor<6x2xf32>
}

// CHECK-LABEL: @shifted
// CHECK: scan.scan
// CHECK-NOT: trace(
// CHECK: graph.update
func.func @shifted(%old: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<6x2xf32> {
  %start = graph.constant dense<1> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<7> : tensor<i64>
  %r:3 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>, %ys = %old : tensor<6x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s, %ys) {
    %integer = graph.extract %i[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %y = graph.sin %s : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<6x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y, %new : tensor<i64>, tensor<1x2xf32>, tensor<6x2xf32>
  }
  return %r#2 : tensor<6x2xf32>
}

// CHECK-LABEL: @is_read
// CHECK: scan.scan
// CHECK-NOT: trace(
// CHECK: graph.update
func.func @is_read(%old: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<6x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<6> : tensor<i64>
  %r:3 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>, %ys = %old : tensor<6x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s, %ys) {
    %integer = graph.extract %i[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %first = graph.slice %ys[0, 0] sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.add %s, %first : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<6x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y, %new : tensor<i64>, tensor<1x2xf32>, tensor<6x2xf32>
  }
  return %r#2 : tensor<6x2xf32>
}
