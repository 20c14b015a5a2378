// RUN: terrace-opt %s --raise-scans --canonicalize | FileCheck %s
// RUN: %check-pass %s --raise-scans --canonicalize

// A slice that may be clamped, or that skips rows, stays a slice.

// CHECK-LABEL: @too_many_steps
// CHECK: scan.scan %{{[^ ]*}} to 7
// CHECK-NEXT: state(
// CHECK: graph.slice {{.*}} clamped
func.func @too_many_steps(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<7> : tensor<i64>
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

// CHECK-LABEL: @starts_before
// CHECK: scan.scan %{{[^ ]*}} to 4
// CHECK-NEXT: state(
// CHECK: graph.slice {{.*}} clamped
func.func @starts_before(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<-1> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<3> : tensor<i64>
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

// CHECK-LABEL: @every_other
// CHECK: scan.scan %{{[^ ]*}} to 3
// CHECK-NEXT: state(
// CHECK: graph.slice
func.func @every_other(%xs: tensor<6x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<3> : tensor<i64>
  %r:2 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %j = graph.add %i, %i : tensor<i64>
    %integer = graph.extract %j[] : tensor<i64>
    %at = graph.convert %integer : i64 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<6x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y : tensor<i64>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}

// CHECK-LABEL: @index_wraps
// CHECK: scan.scan %{{[^ ]*}} to 200
// CHECK-NEXT: state(
// CHECK: graph.slice {{.*}} clamped
func.func @index_wraps(%xs: tensor<200x2xf32>, %a: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %start = graph.constant dense<0> : tensor<i64>
  %one = graph.constant dense<1> : tensor<i64>
  %bound = graph.constant dense<200> : tensor<i64>
  %r:2 = scan.while state(%i = %start : tensor<i64>, %s = %a : tensor<1x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i64>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %s) {
    %j = graph.convert %i : tensor<i64> to tensor<i8>
    %integer = graph.extract %j[] : tensor<i8>
    %at = graph.convert %integer : i8 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<200x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %next = graph.add %i, %one : tensor<i64>
    scan.yield %next, %y : tensor<i64>, tensor<1x2xf32>
  }
  return %r#1 : tensor<1x2xf32>
}
