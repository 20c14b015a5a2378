// Arithmetic, reductions, products and quantization, on dynamic shapes.
// The expected values are ONNX Runtime's, to four places.

// RUN: %python %S/Inputs/expect.py %s mod '[-7,7]' '[3,-3]' \
// RUN:   --gives '[2,-2]'
func.func @mod(%a: tensor<?xi64>, %b: tensor<?xi64>) -> !onnx.value {
  %out = onnx.node "Mod" opset 13 (%a, %b)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s pow '[2,3]' '[0.5,2.0]' \
// RUN:   --gives '[1,9]'
func.func @pow(%x: tensor<?xi64>, %y: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "Pow" opset 15 (%x, %y)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s gelu '[-1.0,1.5,0.5]' \
// RUN:   --gives '[-0.1587,1.3998,0.3457]'
func.func @gelu(%x: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "Gelu" opset 20 (%x)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s softmax '[[[-1.0,1.5],[0.5,-0.5]]]' \
// RUN:   --gives '[[[0.0518,0.6308],[0.2321,0.0854]]]'
func.func @softmax(%input: tensor<?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "Softmax" opset 11 (%input)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s softmax_13 '[[[-1.0,1.5],[0.5,-0.5]]]' \
// RUN:   --gives '[[[0.1824,0.8808],[0.8176,0.1192]]]'
func.func @softmax_13(%input: tensor<?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "Softmax" opset 13 (%input) {axis = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s reduce_log_sum_exp '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' \
// RUN:   --gives '[[1.8715],[1.2664]]'
func.func @reduce_log_sum_exp(%data: tensor<?x?xf32>) -> !onnx.value {
  %axes = graph.constant dense<[1]> : tensor<1xi64>
  %out = onnx.node "ReduceLogSumExp" opset 18 (%data, %axes)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s arg_max '[3.0,1.0,3.0]' \
// RUN:   --gives '[2]'
func.func @arg_max(%data: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "ArgMax" opset 13 (%data) {select_last_index = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s cum_sum '[-1.0,1.5,0.5,-0.5]' \
// RUN:   --gives '[1.5,0.0,-0.5,0.0]'
func.func @cum_sum(%x: tensor<?xf32>) -> !onnx.value {
  %axis = graph.constant dense<0> : tensor<i64>
  %out = onnx.node "CumSum" opset 14 (%x, %axis) {reverse = 1, exclusive = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s mat_mul '[[[[-1.0,1.5]]],[[[0.5,-0.5]]]]' '[[[-1.0],[1.5]],[[0.5],[-0.5]],[[-1.5],[1.0]]]' \
// RUN:   --gives '[[[[3.25]],[[-1.25]],[[3.0]]],[[[-1.25]],[[0.5]],[[-1.25]]]]'
func.func @mat_mul(%a: tensor<?x?x?x?xf32>, %b: tensor<?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "MatMul" opset 13 (%a, %b)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s gemm '[[-1.0,1.5],[0.5,-0.5],[-1.5,1.0]]' '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' '[-1.0,1.5]' \
// RUN:   --gives '[[-0.5,0.625],[-1.875,2.0]]'
func.func @gemm(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "Gemm" opset 13 (%a, %b, %c) {transA = 1, transB = 1, alpha = 0.5}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s einsum '[[-1.0,1.5],[0.5,-0.5]]' '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' \
// RUN:   --gives '[1.25,-0.75,-1.0]'
func.func @einsum(%lhs: tensor<?x?xf32>, %rhs: tensor<?x?xf32>) -> !onnx.value {
  %out = onnx.node "Einsum" opset 12 (%lhs, %rhs) {equation = "ii,ij"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s det \
// RUN:   --gives '-6.0'
func.func @det() -> !onnx.value {
  %x = graph.constant dense<[[0.0, 2.0], [3.0, 1.0]]> : tensor<2x2xf32>
  %out = onnx.node "Det" opset 11 (%x)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s quantize_linear '[-300.0,2.5,3.5,300.0]' \
// RUN:   --gives '[-128,3,5,127]'
func.func @quantize_linear(%x: tensor<?xf32>) -> !onnx.value {
  %y_scale = graph.constant dense<1.0> : tensor<f32>
  %y_zero_point = graph.constant dense<1> : tensor<i8>
  %out = onnx.node "QuantizeLinear" opset 13 (%x, %y_scale, %y_zero_point)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s dynamic_quantize_linear '[-1.0,0.3,2.0]' \
// RUN:   --gives '[0,111,255]' '0.0118' '85'
func.func @dynamic_quantize_linear(%x: tensor<?xf32>) -> (!onnx.value, !onnx.value, !onnx.value) {
  %out:3 = onnx.node "DynamicQuantizeLinear" opset 11 (%x) -> 3
  return %out#0, %out#1, %out#2 : !onnx.value, !onnx.value, !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s softmax_cross_entropy_loss '[[-1.0,1.5],[0.5,-0.5],[-1.5,1.0]]' '[1,9,0]' '[1.0,2.0]' \
// RUN:   --gives '0.9122'
func.func @softmax_cross_entropy_loss(%scores: tensor<?x?xf32>, %labels: tensor<?xi64>, %weights: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "SoftmaxCrossEntropyLoss" opset 13 (%scores, %labels, %weights) {ignore_index = 9}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s dft '[[[-1.0],[1.5],[0.5]]]' \
// RUN:   --gives '[[[1.0,-0.0],[-2.0,-0.866]]]'
func.func @dft(%input: tensor<?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "DFT" opset 20 (%input) {onesided = 1}
  return %out : !onnx.value
}
