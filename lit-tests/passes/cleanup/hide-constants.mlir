// RUN: terrace-opt %s --hide-constants --canonicalize | FileCheck %s
// RUN: %check-pass %s --hide-constants --canonicalize

// CHECK-LABEL: @main
// CHECK-DAG: arith.constant 6 : index
// CHECK-DAG: graph.constant dense<7> : tensor<i32>
// CHECK-DAG: graph.opaque_constant 1.5
// CHECK-DAG: graph.opaque_constant dense<[1, 2]>
// CHECK: graph.add
// CHECK: graph.neg
func.func @main() -> (f32, tensor<2xi32>, index, tensor<i32>) {
  %x = arith.constant 1.5 : f32
  %t = graph.constant dense<[1, 2]> : tensor<2xi32>
  %n = graph.constant 3 : index
  %k = graph.constant dense<7> : tensor<i32>
  %y = graph.add %x, %x : f32
  %u = graph.neg %t : tensor<2xi32>
  %m = graph.add %n, %n : index
  return %y, %u, %m, %k : f32, tensor<2xi32>, index, tensor<i32>
}
