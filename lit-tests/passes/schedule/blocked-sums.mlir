// RUN: terrace-opt %s --fuse --bufferize --vectorize | FileCheck %s
// RUN: terrace-opt %s --fuse --bufferize --vectorize=reassociate=false | FileCheck %s --check-prefix STRICT
// RUN: %check-pass %s --fuse --bufferize --vectorize --check-tolerance 1e-11 --check-trials 1
// RUN: %check-pass %s --fuse --bufferize --vectorize --check-dynamic-size 0 --check-tolerance 1e-11 --check-trials 1

// STRICT-NOT: graph.sub {{.*}}f64

// Each of sixteen lanes takes 128 terms of a block. Kahan's step follows.
// CHECK-LABEL: @row
// CHECK: scan.for {{.*}} = 0 to 4096 step 2048
// CHECK: scan.for {{.*}} step 16
// CHECK-COUNT-3: graph.sub {{.*}} : f64
func.func @row(%x: tensor<4096xf64>, %start: f64) -> tensor<f64> {
  %r = graph.reduce %x from %start over [0] : tensor<4096xf64> -> tensor<f64> combine graph.add
  return %r : tensor<f64>
}

// CHECK-LABEL: @columns
// CHECK: scan.for {{.*}} step 128
// CHECK: graph.sub {{.*}} : vector<2xf64>
func.func @columns(%x: tensor<?x4xf64>, %start: f64) -> tensor<4xf64> {
  %r = graph.reduce %x from %start over [0] : tensor<?x4xf64> -> tensor<4xf64> combine graph.add
  return %r : tensor<4xf64>
}

// The inner dimension is short, so a block is some positions of the outer one, and the last is partial.
// CHECK-LABEL: @two_dimensions
// CHECK: scan.for {{.*}} = 0 to 131 step 128
// CHECK: graph.sub
func.func @two_dimensions(%x: tensor<131x2x8xf64>, %start: f64) -> tensor<2xf64> {
  %r = graph.reduce %x from %start over [0, 2] : tensor<131x2x8xf64> -> tensor<2xf64> combine graph.add
  return %r : tensor<2xf64>
}

// CHECK-LABEL: @exponentials
func.func @exponentials(%x: tensor<150x32xf64>, %y: tensor<?xf64>, %start: f64) -> (tensor<f64>, tensor<32xf64>) {
  %ys = graph.exp %y : tensor<?xf64>
  %all = graph.reduce %ys from %start over [0] : tensor<?xf64> -> tensor<f64> combine graph.add
  %xs = graph.exp %x : tensor<150x32xf64>
  %columns = graph.reduce %xs from %start over [0] : tensor<150x32xf64> -> tensor<32xf64> combine graph.add
  return %all, %columns : tensor<f64>, tensor<32xf64>
}

// A sum that is short for its lanes, a sum of integers and a maximum gain nothing.
// CHECK-LABEL: @plain
// CHECK-NOT: graph.sub {{.*}}f64
func.func @plain(%x: tensor<2048xf64>, %y: tensor<?xf64>, %n: tensor<?xi32>, %start: f64, %first: i32)
    -> (tensor<f64>, tensor<f64>, tensor<i32>) {
  %short = graph.reduce %x from %start over [0] : tensor<2048xf64> -> tensor<f64> combine graph.add
  %best = graph.reduce %y from %start over [0] : tensor<?xf64> -> tensor<f64> combine graph.max
  %count = graph.reduce %n from %first over [0] : tensor<?xi32> -> tensor<i32> combine graph.add
  return %short, %best, %count : tensor<f64>, tensor<f64>, tensor<i32>
}
