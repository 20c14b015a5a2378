// RUN: terrace-opt %s --raise-scans --canonicalize | FileCheck %s
// RUN: %check-pass %s --raise-scans --canonicalize
// RUN: %check-pass %s --raise-scans --canonicalize --check-dynamic-size 0

// The bound is the length of the sequence, narrowed to 32 bits as StableHLO has it.

// CHECK-LABEL: @forward
// CHECK: scan.scan
// CHECK: sequence({{.*}})
// CHECK-NEXT: trace(tensor<?x2xf32>)
func.func @forward(%xs: tensor<?x2xf32>, %s: tensor<1x2xf32>) -> tensor<?x2xf32> {
  %start = graph.constant dense<0> : tensor<i32>
  %one = graph.constant dense<1> : tensor<i32>
  %rows = graph.dim %xs, 0 : tensor<?x2xf32>
  %narrow = graph.convert %rows : index to i32
  %bound = graph.broadcast %narrow to [] dims [] : i32 -> tensor<i32>
  %n = graph.convert %narrow : i32 to index
  %zero = graph.constant 0.0 : f32
  %zeros = graph.broadcast %zero to [%n, 2] dims [] : f32 -> tensor<?x2xf32>
  %r:2 = scan.while state(%i = %start : tensor<i32>, %ys = %zeros : tensor<?x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i32>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %ys) {
    %integer = graph.extract %i[] : tensor<i32>
    %at = graph.convert %integer : i32 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<?x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<?x2xf32>
    %next = graph.add %i, %one : tensor<i32>
    scan.yield %next, %new : tensor<i32>, tensor<?x2xf32>
  }
  return %r#1 : tensor<?x2xf32>
}

// CHECK-LABEL: @backward
// CHECK: scan.scan
// CHECK: sequence({{.*}} backward {{.*}})
// CHECK-NEXT: trace(backward tensor<?x2xf32>)
func.func @backward(%xs: tensor<?x2xf32>, %s: tensor<1x2xf32>) -> tensor<?x2xf32> {
  %start = graph.constant dense<0> : tensor<i32>
  %one = graph.constant dense<1> : tensor<i32>
  %rows = graph.dim %xs, 0 : tensor<?x2xf32>
  %narrow = graph.convert %rows : index to i32
  %bound = graph.broadcast %narrow to [] dims [] : i32 -> tensor<i32>
  %n = graph.convert %narrow : i32 to index
  %zero = graph.constant 0.0 : f32
  %zeros = graph.broadcast %zero to [%n, 2] dims [] : f32 -> tensor<?x2xf32>
  %r:2 = scan.while state(%i = %start : tensor<i32>, %ys = %zeros : tensor<?x2xf32>) {
    %below = graph.compare lt, %i, %bound : tensor<i32>
    %go = graph.extract %below[] : tensor<i1>
    scan.yield %go : i1
  } do(%i, %ys) {
    %left = graph.sub %bound, %i : tensor<i32>
    %j = graph.sub %left, %one : tensor<i32>
    %integer = graph.extract %j[] : tensor<i32>
    %at = graph.convert %integer : i32 to index
    %x = graph.slice %xs[%at, 0] clamped sizes [1, 2] strides [1, 1] : tensor<?x2xf32> -> tensor<1x2xf32>
    %y = graph.sub %x, %s : tensor<1x2xf32>
    %new = graph.update %ys[%at, 0] clamped strides [1, 1] with %y : tensor<1x2xf32> into tensor<?x2xf32>
    %next = graph.add %i, %one : tensor<i32>
    scan.yield %next, %new : tensor<i32>, tensor<?x2xf32>
  }
  return %r#1 : tensor<?x2xf32>
}
