// RUN: terrace-opt %s --convert-arith-to-graph | FileCheck %s
// RUN: %check-pass %s --convert-arith-to-graph

// One condition for all elements is broadcast.
// CHECK-LABEL: @tensors
// CHECK: %[[ALL:.*]] = graph.broadcast %arg0 {{.*}} -> tensor<?x2xi1>
// CHECK-NEXT: graph.select %[[ALL]], %arg1, %arg2
func.func @tensors(%c: i1, %x: tensor<?x2xf32>, %y: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %r = arith.select %c, %x, %y : tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}

// CHECK-LABEL: @vectors
// CHECK-NEXT: %[[ALL:.*]] = vector.broadcast %arg0 : i1 to vector<4xi1>
// CHECK-NEXT: graph.select %[[ALL]], %arg1, %arg2
func.func @vectors(%c: i1, %x: vector<4xf32>, %y: vector<4xf32>) -> vector<4xf32> {
  %r = arith.select %c, %x, %y : vector<4xf32>
  return %r : vector<4xf32>
}
