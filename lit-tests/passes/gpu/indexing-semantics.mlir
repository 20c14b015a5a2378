// What sorts, scatters and searches become for a GPU means the same, as far as the interpreter can follow.

// RUN: %check-pass %s --set-target=gpu=true --split-arg-reductions --insert-checks --expand-algorithms --decompose --fuse --bufferize
// RUN: terrace-opt %s --set-target=gpu=true --split-arg-reductions --insert-checks --expand-algorithms --decompose --fuse --bufferize \
// RUN:   --dce | FileCheck %s

// The keys are not stored, and those after the last whole group are candidates too.
// CHECK-LABEL: @first_few
// CHECK-NOT: buffer.alloc [2, 1103]
// CHECK: buffer.sort {{.*}} : memref<2x68xi64>
// CHECK: buffer.sort {{.*}} : memref<2x63xi64>
func.func @first_few(%x: tensor<2x1103xi32>) -> tensor<2x3xi64> {
  %keys = graph.not %x : tensor<2x1103xi32>
  %p = graph.arg_sort %keys first [3] : tensor<2x1103xi32>
  return %p : tensor<2x3xi64>
}

// CHECK-LABEL: @wide_keys
// CHECK: buffer.sort {{.*}} : memref<70xi64>, memref<70xi32>
func.func @wide_keys(%keys: tensor<70xi64>) -> tensor<70xi64> {
  %p = graph.arg_sort %keys first [70] : tensor<70xi64>
  return %p : tensor<70xi64>
}

// The target is still needed, so it is copied.
// CHECK-LABEL: @scatter
// CHECK: buffer.copy
// CHECK: buffer.scatter
func.func @scatter(%x: tensor<9x3xf32>, %i: tensor<40xi8>, %u: tensor<40x2x3xf32>) -> tensor<9x3xf32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<9x3xf32>, tensor<40xi8>, tensor<40x2x3xf32>) -> tensor<9x3xf32>
      combine graph.sub
  %z = graph.add %x, %y : tensor<9x3xf32>
  return %z : tensor<9x3xf32>
}

// A gather computes its own indices.
// CHECK-LABEL: @gather
// CHECK: structured.nest
// CHECK-NOT: structured.nest
func.func @gather(%x: tensor<9xf32>, %i: tensor<40xi32>) -> tensor<40x1xf32> {
  %j = graph.add %i, %i : tensor<40xi32>
  %y = graph.gather %x at %j axes [0] sizes [1] : tensor<9xf32>, tensor<40xi32> -> tensor<40x1xf32>
  return %y : tensor<40x1xf32>
}

// CHECK-LABEL: @argmin
// CHECK: structured.nest
// CHECK: graph.shift_left
// CHECK: combine graph.min
// CHECK-NOT: reduce
func.func @argmin(%x: tensor<3x70xi32>) -> tensor<3xi32> {
  %positions = graph.iota [3, 70] along 1 : tensor<3x70xi32>
  %highest = graph.constant 2147483647 : i32
  %first = graph.constant 0 : i32
  %r:2 = graph.reduce %x, %positions from %highest, %first over [1] : tensor<3x70xi32>, tensor<3x70xi32> -> tensor<3xi32>, tensor<3xi32>
      combine(%a: i32, %i: i32, %b: i32, %j: i32) {
    %wins = graph.compare lt, %b, %a : i32
    %least = graph.select %wins, %b, %a : i32
    %at = graph.select %wins, %j, %i : i32
    graph.yield %least, %at : i32, i32
  }
  return %r#1 : tensor<3xi32>
}
