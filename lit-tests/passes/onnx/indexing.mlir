// Slices, pads, gathers, scatters and selections, on dynamic shapes.
// The expected values are ONNX Runtime's, to four places.

// RUN: %python %S/Inputs/expect.py %s slice '[-1.0,1.5,0.5,-0.5,-1.5,1.0]' '[-2]' '[-99]' \
// RUN:   --gives '[-1.5,0.5,-1.0]'
func.func @slice(%data: tensor<?xf32>, %starts: tensor<1xi64>, %ends: tensor<1xi64>) -> !onnx.value {
  %axes = graph.constant dense<[0]> : tensor<1xi64>
  %steps = graph.constant dense<[-2]> : tensor<1xi64>
  %out = onnx.node "Slice" opset 13 (%data, %starts, %ends, %axes, %steps)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s pad '[-1.0,1.5,0.5]' '[4,-1]' \
// RUN:   --gives '[-1.0,-1.0,-1.0,-1.0,-1.0,1.5]'
func.func @pad(%data: tensor<?xf32>, %pads: tensor<2xi64>) -> !onnx.value {
  %out = onnx.node "Pad" opset 19 (%data, %pads) {mode = "edge"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s pad_reflect '[-1.0,1.5,0.5]' '[2,1]' \
// RUN:   --gives '[0.5,1.5,-1.0,1.5,0.5,1.5]'
func.func @pad_reflect(%data: tensor<?xf32>, %pads: tensor<2xi64>) -> !onnx.value {
  %out = onnx.node "Pad" opset 19 (%data, %pads) {mode = "reflect"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s reshape '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' '[0,1,-1]' \
// RUN:   --gives '[[[-1.0,1.5,0.5]],[[-0.5,-1.5,1.0]]]'
func.func @reshape(%data: tensor<?x?xf32>, %shape: tensor<3xi64>) -> !onnx.value {
  %out = onnx.node "Reshape" opset 14 (%data, %shape)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s split '[-1.0,1.5,0.5,-0.5,-1.5]' \
// RUN:   --gives '[-1.0,1.5,0.5]' '[-0.5,-1.5]'
func.func @split(%input: tensor<?xf32>) -> (!onnx.value, !onnx.value) {
  %out:2 = onnx.node "Split" opset 18 (%input) {num_outputs = 2} -> 2
  return %out#0, %out#1 : !onnx.value, !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s tile '[[-1.0,1.5]]' '[2,2]' \
// RUN:   --gives '[[-1.0,1.5,-1.0,1.5],[-1.0,1.5,-1.0,1.5]]'
func.func @tile(%input: tensor<?x?xf32>, %repeats: tensor<2xi64>) -> !onnx.value {
  %out = onnx.node "Tile" opset 13 (%input, %repeats)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s depth_to_space '[[[[-1.0]],[[1.5]],[[0.5]],[[-0.5]],[[-1.5]],[[1.0]],[[0.0]],[[-1.0]]]]' \
// RUN:   --gives '[[[[-1.0,1.5],[0.5,-0.5]],[[-1.5,1.0],[0.0,-1.0]]]]'
func.func @depth_to_space(%input: tensor<?x?x?x?xf32>) -> !onnx.value {
  %out = onnx.node "DepthToSpace" opset 13 (%input) {blocksize = 2, mode = "CRD"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s gather '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' '[[-1,0]]' \
// RUN:   --gives '[[[0.5,-1.0]],[[1.0,-0.5]]]'
func.func @gather(%data: tensor<?x?xf32>, %indices: tensor<?x?xi64>) -> !onnx.value {
  %out = onnx.node "Gather" opset 13 (%data, %indices) {axis = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s gather_elements '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' '[[2],[-3]]' \
// RUN:   --gives '[[0.5],[-0.5]]'
func.func @gather_elements(%data: tensor<?x?xf32>, %indices: tensor<?x?xi64>) -> !onnx.value {
  %out = onnx.node "GatherElements" opset 13 (%data, %indices) {axis = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s gather_nd '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' \
// RUN:   --gives '[1.5,1.0]'
func.func @gather_nd(%data: tensor<?x?xf32>) -> !onnx.value {
  %indices = graph.constant dense<[[1], [2]]> : tensor<2x1xi64>
  %out = onnx.node "GatherND" opset 13 (%data, %indices) {batch_dims = 1}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s scatter_nd '[[-1.0,1.5],[0.5,-0.5],[-1.5,1.0]]' '[[-1.0,1.5],[0.5,-0.5]]' \
// RUN:   --gives '[[-1.0,1.5],[0.5,-0.5],[-2.0,2.0]]'
func.func @scatter_nd(%data: tensor<?x?xf32>, %updates: tensor<?x?xf32>) -> !onnx.value {
  %indices = graph.constant dense<[[2], [2]]> : tensor<2x1xi64>
  %out = onnx.node "ScatterND" opset 18 (%data, %indices, %updates) {reduction = "add"}
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s top_k '[1.0,3.0,3.0,2.0]' '[3]' \
// RUN:   --gives '[3.0,3.0,2.0]' '[1,2,3]'
func.func @top_k(%x: tensor<?xf32>, %k: tensor<?xi64>) -> (!onnx.value, !onnx.value) {
  %out:2 = onnx.node "TopK" opset 11 (%x, %k) -> 2
  return %out#0, %out#1 : !onnx.value, !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s non_zero '[[0.0,1.0],[2.0,0.0]]' \
// RUN:   --gives '[[0,1],[1,0]]'
func.func @non_zero(%x: tensor<?x?xf32>) -> !onnx.value {
  %out = onnx.node "NonZero" opset 13 (%x)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s unique '[2.0,1.0,2.0,3.0]' \
// RUN:   --gives '[2.0,1.0,3.0]' '[0,1,3]' '[0,1,0,2]' '[2,1,1]'
func.func @unique(%x: tensor<?xf32>) -> (!onnx.value, !onnx.value, !onnx.value, !onnx.value) {
  %out:4 = onnx.node "Unique" opset 11 (%x) {sorted = 0} -> 4
  return %out#0, %out#1, %out#2, %out#3 : !onnx.value, !onnx.value, !onnx.value, !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s trilu '[[-1.0,1.5,0.5],[-0.5,-1.5,1.0]]' '1' \
// RUN:   --gives '[[0.0,1.5,0.5],[0.0,0.0,1.0]]'
func.func @trilu(%input: tensor<?x?xf32>, %k: tensor<i64>) -> !onnx.value {
  %out = onnx.node "Trilu" opset 14 (%input, %k)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s one_hot '[-1,0,5]' '3' '[0.0,7.0]' \
// RUN:   --gives '[[0.0,0.0,7.0],[7.0,0.0,0.0],[0.0,0.0,0.0]]'
func.func @one_hot(%indices: tensor<?xi64>, %depth: tensor<i64>, %values: tensor<?xf32>) -> !onnx.value {
  %out = onnx.node "OneHot" opset 11 (%indices, %depth, %values)
  return %out : !onnx.value
}

// RUN: %python %S/Inputs/expect.py %s range '7' '0' '-3' \
// RUN:   --gives '[7,4,1]'
// RUN: %python %S/Inputs/expect.py %s range 2305843009213693951 -2305843009213693951 1 --gives '[]'
// RUN: not terrace run %s --entry range --input=9223372036854775807 --input=-9223372036854775808 --input=1 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRAPS
// RUN: not terrace run %s --entry range --input=0 --input=10 --input=9223372036854775807 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRAPS
// WRAPS: its inputs must lie between -2^61 and 2^61
func.func @range(%start: tensor<i64>, %limit: tensor<i64>, %delta: tensor<i64>) -> !onnx.value {
  %out = onnx.node "Range" opset 11 (%start, %limit, %delta)
  return %out : !onnx.value
}
