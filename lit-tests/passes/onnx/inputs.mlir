// RUN: terrace-opt %s --mark-onnx-inputs | FileCheck %s

// CHECK: @axes(%arg0: tensor<2x3xf32>, %arg1: tensor<1xi32> {terrace.specialize})
func.func @axes(%x: tensor<2x3xf32>, %narrow: tensor<1xi32>) -> !onnx.value {
  %axes = onnx.node "Cast" opset 13 (%narrow) {to = 7}
  %y = onnx.node "Unsqueeze" opset 13 (%x, %axes)
  return %y : !onnx.value
}

// CHECK: @sizes(%arg0: tensor<6xf32>, %arg1: tensor<2xi64>, %arg2: tensor<?xi64> {terrace.specialize})
func.func @sizes(%x: tensor<6xf32>, %two: tensor<2xi64>, %any: tensor<?xi64>) -> !onnx.value {
  %matrix = onnx.node "Reshape" opset 13 (%x, %two)
  %y = onnx.node "Reshape" opset 13 (%matrix, %any)
  return %y : !onnx.value
}

// CHECK: @from_a_shape(%arg0: tensor<1xf32>)
func.func @from_a_shape(%x: tensor<1xf32>) -> !onnx.value {
  %axes = onnx.node "Shape" opset 13 (%x)
  %y = onnx.node "Unsqueeze" opset 13 (%x, %axes)
  return %y : !onnx.value
}
