// What does not fill a vector takes narrower ones, and positions are counted in vectors.
// RUN: terrace-opt %s --fuse --bufferize --vectorize=width=64 | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize --vectorize=width=64
// RUN: %check-pass %s --fuse --bufferize --vectorize=width=16

// CHECK-LABEL: @sums_207
// CHECK: as vector<16xi32>
// CHECK: as vector<8xi32>
// CHECK: as vector<4xi32>
// CHECK: as vector<2xi32>
// CHECK: vector.shuffle
// CHECK: graph.convert %{{.*}} : vector<16xi32> to vector<16xf32>
func.func @sums_207(%x: tensor<3x207xi32>, %start: i32) -> (tensor<3xi32>, tensor<207xi32>, tensor<3x207xf32>) {
  %rows = graph.reduce %x from %start over [1] : tensor<3x207xi32> -> tensor<3xi32> combine graph.add
  %positions = graph.iota [3, 207] along 1 : tensor<3x207xi32>
  %y = graph.mul %x, %positions : tensor<3x207xi32>
  %columns = graph.reduce %y from %start over [0] : tensor<3x207xi32> -> tensor<207xi32> combine graph.max
  %floats = graph.iota [3, 207] along 1 : tensor<3x207xf32>
  %z = graph.exp %floats : tensor<3x207xf32>
  return %rows, %columns, %z : tensor<3xi32>, tensor<207xi32>, tensor<3x207xf32>
}

func.func @sums_70(%x: tensor<3x70xi32>, %start: i32) -> (tensor<3xi32>, tensor<70xi32>, tensor<3x70xf32>) {
  %rows = graph.reduce %x from %start over [1] : tensor<3x70xi32> -> tensor<3xi32> combine graph.add
  %positions = graph.iota [3, 70] along 1 : tensor<3x70xi32>
  %y = graph.mul %x, %positions : tensor<3x70xi32>
  %columns = graph.reduce %y from %start over [0] : tensor<3x70xi32> -> tensor<70xi32> combine graph.max
  %floats = graph.iota [3, 70] along 1 : tensor<3x70xf32>
  %z = graph.exp %floats : tensor<3x70xf32>
  return %rows, %columns, %z : tensor<3xi32>, tensor<70xi32>, tensor<3x70xf32>
}
