// RUN: terrace-opt %s --convert-arith-to-graph | FileCheck %s
// RUN: %check-pass %s --convert-arith-to-graph

// CHECK: arith.constant 1 : i32
// CHECK: graph.constant dense<[1, 2]> : tensor<2xi32>
func.func @only_tensors_change() -> (i32, tensor<2xi32>) {
  %scalar = arith.constant 1 : i32
  %tensor = arith.constant dense<[1, 2]> : tensor<2xi32>
  return %scalar, %tensor : i32, tensor<2xi32>
}
