// RUN: terrace-opt %s --fuse --bufferize --vectorize | FileCheck %s
// RUN: terrace-opt %s --fuse --bufferize --vectorize=reassociate=false | FileCheck %s --check-prefix=STRICT
// RUN: terrace-opt %s --fuse --bufferize --vectorize=width=0 | FileCheck %s --check-prefix=SCALAR
// RUN: %check-pass %s --fuse --bufferize --vectorize --check-tolerance 1e-12
// RUN: %check-pass %s --fuse --bufferize --vectorize=reassociate=false
// RUN: %check-pass %s --fuse --bufferize --vectorize="width=64 reassociate=false"
// RUN: %check-pass %s --fuse --bufferize --vectorize=width=0

// SCALAR-NOT: vector<

// Contiguous dimensions are one loop, and what is left over is scalar.
// CHECK-LABEL: @remainder
// CHECK: scan.for {{.*}} = 0 to 32 step 8
// CHECK: graph.exp {{.*}} : vector<4xf32>
// CHECK: graph.exp {{.*}} : f32
func.func @remainder(%x: tensor<11x3xf32>) -> tensor<11x3xf32> {
  %y = graph.exp %x : tensor<11x3xf32>
  return %y : tensor<11x3xf32>
}

// CHECK-LABEL: @dynamic
// CHECK: scan.for {{.*}} step 8
// CHECK: scan.for {{.*}} step 2
// CHECK: graph.neg {{.*}} : f64
func.func @dynamic(%x: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %y = graph.neg %x : tensor<?x?xf64>
  return %y : tensor<?x?xf64>
}

// CHECK-LABEL: @sum
// CHECK: scan.for {{.*}} state({{.*}} : vector<2xf64>
// CHECK: vector.extract
// STRICT-LABEL: @sum
// STRICT-NOT: vector<
// STRICT: return
func.func @sum(%x: tensor<99xf64>, %start: f64) -> tensor<f64> {
  %s = graph.reduce %x from %start over [0] : tensor<99xf64> -> tensor<f64> combine graph.add
  return %s : tensor<f64>
}

// CHECK-LABEL: @short_sum
// CHECK-NOT: vector<
// CHECK: return
func.func @short_sum(%x: tensor<4xf32>, %start: f32) -> tensor<f32> {
  %s = graph.reduce %x from %start over [0] : tensor<4xf32> -> tensor<f32> combine graph.add
  return %s : tensor<f32>
}

// Lanes across the columns keep the order of each sum.
// STRICT-LABEL: @columns
// STRICT: scan.for {{.*}} = 0 to 9 state({{.*}} : vector<4xf32>
func.func @columns(%x: tensor<9x14xf32>, %start: f32) -> tensor<14xf32> {
  %s = graph.reduce %x from %start over [0] : tensor<9x14xf32> -> tensor<14xf32> combine graph.add
  return %s : tensor<14xf32>
}

// The widest element decides the lanes, and indices stay scalars.
// CHECK-LABEL: @mixed
// CHECK-NOT: xindex>
// CHECK: vector.from_elements {{.*}} : vector<2xf64>
// CHECK: graph.tanh {{.*}} : vector<2xf64>
func.func @mixed(%table: tensor<7xf64>, %at: tensor<21xi8>) -> tensor<21x1xf32> {
  %picked = graph.gather %table at %at axes [0] sizes [1] : tensor<7xf64>, tensor<21xi8> -> tensor<21x1xf64>
  %squashed = graph.tanh %picked : tensor<21x1xf64>
  %y = graph.convert %squashed : tensor<21x1xf64> to tensor<21x1xf32>
  return %y : tensor<21x1xf32>
}

// CHECK-LABEL: @argmax
// CHECK: graph.select {{.*}} : vector<4xi32>
func.func @argmax(%x: tensor<9x8xf32>, %low: f32, %none: i32) -> tensor<8xi32> {
  %i = graph.iota [9, 8] along 0 : tensor<9x8xi32>
  %r:2 = graph.reduce %x, %i from %low, %none over [0] : tensor<9x8xf32>, tensor<9x8xi32> -> tensor<8xf32>, tensor<8xi32>
      combine(%best: f32, %at: i32, %value: f32, %position: i32) {
    %better = graph.compare gt, %value, %best : f32
    %0 = graph.select %better, %value, %best : f32
    %1 = graph.select %better, %position, %at : i32
    graph.yield %0, %1 : f32, i32
  }
  return %r#1 : tensor<8xi32>
}
