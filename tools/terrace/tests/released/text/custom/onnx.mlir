module {
  func.func @main(%arg0: tensor<4xf32>) -> tensor<2xf32> {
    %0 = onnx.none
    %1 = onnx.node "Clip" opset 13 (%arg0, %0, %arg0)
    %2:2 = onnx.node "Split" opset 18 (%1) {axis = 0 : i64, num_outputs = 2 : i64} -> 2
    %3 = onnx.node "Scan" opset 16 (%2#1) {num_scan_inputs = 1 : i64} graph "body" {
    ^bb0(%arg1: !onnx.value):
      onnx.yield %arg1
    }
    %4 = onnx.output %3 : tensor<2xf32>
    return %4 : tensor<2xf32>
  }
}
