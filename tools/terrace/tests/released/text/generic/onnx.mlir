"builtin.module"() ({
  "func.func"() <{function_type = (tensor<4xf32>) -> tensor<2xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<4xf32>):
    %0 = "onnx.none"() : () -> !onnx.value
    %1 = "onnx.node"(%arg0, %0, %arg0) <{graph_names = [], op_type = "Clip", opset = 13 : i64, settings = {}}> : (tensor<4xf32>, !onnx.value, tensor<4xf32>) -> !onnx.value
    %2:2 = "onnx.node"(%1) <{graph_names = [], op_type = "Split", opset = 18 : i64, settings = {axis = 0 : i64, num_outputs = 2 : i64}}> : (!onnx.value) -> (!onnx.value, !onnx.value)
    %3 = "onnx.node"(%2#1) <{graph_names = ["body"], op_type = "Scan", opset = 16 : i64, settings = {num_scan_inputs = 1 : i64}}> ({
    ^bb0(%arg1: !onnx.value):
      "onnx.yield"(%arg1) : (!onnx.value) -> ()
    }) : (!onnx.value) -> !onnx.value
    %4 = "onnx.output"(%3) : (!onnx.value) -> tensor<2xf32>
    "func.return"(%4) : (tensor<2xf32>) -> ()
  }) : () -> ()
}) : () -> ()
