// RUN: terrace-opt %s --raise-scans --canonicalize | FileCheck %s
// RUN: %check-pass %s --raise-scans --canonicalize

// A row that follows the counter and stays in range comes from a sequence.

// CHECK-LABEL: @forward
// CHECK: scan.scan %{{.*}} to 6
// CHECK-NEXT: sequence(%{{[^ ]*}} = %{{[^ ]*}} : tensor<6x2xf32>)
// CHECK-NOT: graph.slice
func.func @forward(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<6> : tensor<i64>
  %r:2 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %integer = graph.extract %i[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y : tensor<i64>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}

// CHECK-LABEL: @backward
// CHECK: scan.scan %{{.*}} to 6
// CHECK-NEXT: sequence(%{{.*}} backward : tensor<6x2xf32>)
// CHECK-NOT: graph.slice
func.func @backward(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<6> : tensor<i64>
  %r:2 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %left = graph.sub %bound, %i : tensor<i64>
    %j = graph.sub %left, %one : tensor<i64>
    %integer = graph.extract %j[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y : tensor<i64>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}

// CHECK-LABEL: @offset
// CHECK: scan.scan %{{.*}} to 4
// CHECK-NEXT: sequence(%{{.*}} taps [2] : tensor<6x2xf32>)
// CHECK-NOT: graph.slice
func.func @offset(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<2> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<6> : tensor<i64>
  %r:2 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %integer = graph.extract %i[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y : tensor<i64>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}

// CHECK-LABEL: @backward_offset
// CHECK: scan.scan %{{.*}} to 4
// CHECK-NEXT: sequence(%{{.*}} backward taps [2] : tensor<6x2xf32>)
// CHECK-NOT: graph.slice
func.func @backward_offset(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<4> : tensor<i64>
  %r:2 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %left = graph.sub %bound, %i : tensor<i64>
    %j = graph.sub %left, %one : tensor<i64>
    %integer = graph.extract %j[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y : tensor<i64>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}

// CHECK-LABEL: @negative_indices
// CHECK: scan.scan %{{.*}} to 6
// CHECK-NEXT: sequence(
// CHECK-NOT: graph.slice
func.func @negative_indices(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<-6> : tensor<i32>
  %one = graph.constant dense<1> : tensor<i32>
  %bound = graph.constant dense<0> : tensor<i32>
  %r:2 = scan.while state(%i = %start : tensor<i32>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i32>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %six = graph.constant dense<6> : tensor<i32>
    %negative = graph.compare lt, %i, %bound : tensor<i32>
    %wrapped = graph.add %i, %six : tensor<i32>
    %j = graph.select %negative, %wrapped, %i : tensor<i32>
    %integer = graph.extract %j[] : tensor<i32>
    %at = graph.convert %integer : i32 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i32>
    scan.yield %next, %y : tensor<i32>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}
