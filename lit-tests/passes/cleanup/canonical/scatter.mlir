// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @adds
// CHECK: graph.slice %arg0[4, 0]
// CHECK: graph.update %arg0[4, 0]
func.func @adds(%x: tensor<6x4xf32>, %y: tensor<1x2x4xf32>) -> tensor<6x4xf32> {
  %at = graph.constant dense<4> : tensor<1xi32>
  %r = graph.scatter %x at %at axes [0] with %y
      : (tensor<6x4xf32>, tensor<1xi32>, tensor<1x2x4xf32>) -> tensor<6x4xf32> combine graph.add
  return %r : tensor<6x4xf32>
}

// CHECK-LABEL: @replaces
// CHECK-NOT: graph.slice
// CHECK: graph.update %arg0[1, 0]
func.func @replaces(%x: tensor<6x4xf32>, %y: tensor<1x2x4xf32>) -> tensor<6x4xf32> {
  %at = graph.constant dense<1> : tensor<1xi32>
  %r = graph.scatter %x at %at axes [0] with %y
      : (tensor<6x4xf32>, tensor<1xi32>, tensor<1x2x4xf32>) -> tensor<6x4xf32> combine(%old: f32, %new: f32) {
    graph.yield %new : f32
  }
  return %r : tensor<6x4xf32>
}

// CHECK-LABEL: @sticks_out
// CHECK: graph.scatter
func.func @sticks_out(%x: tensor<6x4xf32>, %y: tensor<1x2x4xf32>) -> tensor<6x4xf32> {
  %at = graph.constant dense<5> : tensor<1xi32>
  %r = graph.scatter %x at %at axes [0] with %y
      : (tensor<6x4xf32>, tensor<1xi32>, tensor<1x2x4xf32>) -> tensor<6x4xf32> combine graph.add
  return %r : tensor<6x4xf32>
}
