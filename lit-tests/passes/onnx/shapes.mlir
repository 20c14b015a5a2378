// RUN: terrace-opt %s --convert-onnx-to-graph | FileCheck %s

// CHECK-LABEL: func.func @heads({{.*}}) -> tensor<?x?x2x4xf32>
// CHECK-DAG: %[[B:.*]] = graph.dim %arg0, 0
// CHECK-DAG: %[[T:.*]] = graph.dim %arg0, 1
// CHECK-NOT: graph.from_elements
// CHECK: graph.reshape %arg0 to [%[[B]], %[[T]], 2, 4]
func.func @heads(%x: tensor<?x?x8xf32>) -> !onnx.value {
  %positions = graph.constant dense<[0, -2]> : tensor<2xi64>
  %rest = graph.constant dense<[2, -1]> : tensor<2xi64>
  %shape = onnx.node "Shape" opset 13 (%x)
  %leading = onnx.node "Gather" opset 13 (%shape, %positions)
  %wanted = onnx.node "Concat" opset 13 (%leading, %rest) {axis = 0}
  %y = onnx.node "Reshape" opset 13 (%x, %wanted)
  return %y : !onnx.value
}

// Factors cancel, so the rows come apart into the sizes that they were made of, and the sum needs no broadcast.
// CHECK-LABEL: func.func @factors
// CHECK-NOT: graph.div
// CHECK-NOT: scan.if
// CHECK: graph.add %{{.*}}, %arg0 : tensor<?x?x8xf32>
func.func @factors(%x: tensor<?x?x8xf32>) -> !onnx.value {
  %open = graph.constant dense<-1> : tensor<1xi64>
  %rows = onnx.node "Flatten" opset 13 (%x) {axis = 2}
  %last = onnx.node "Shape" opset 15 (%x) {start = 1}
  %wanted = onnx.node "Concat" opset 13 (%open, %last) {axis = 0}
  %again = onnx.node "Reshape" opset 14 (%rows, %wanted) {allowzero = 1}
  %y = onnx.node "Add" opset 14 (%again, %x)
  return %y : !onnx.value
}

// This is how PyTorch spells `expand(n, -1)`. A size is never -1.
// CHECK-LABEL: func.func @expand
// CHECK-NEXT: %[[N:.*]] = graph.dim %arg0, 0
// CHECK-NEXT: graph.broadcast %arg1 to [%[[N]], 3] dims [0, 1]
// CHECK-NEXT: return
func.func @expand(%x: tensor<?xf32>, %row: tensor<1x3xf32>) -> !onnx.value {
  %open = graph.constant dense<-1> : tensor<1xi64>
  %one = graph.constant dense<1> : tensor<i64>
  %n = onnx.node "Shape" opset 13 (%x)
  %given = onnx.node "Concat" opset 13 (%n, %open) {axis = 0}
  %is_open = onnx.node "Equal" opset 13 (%given, %open)
  %wanted = onnx.node "Where" opset 16 (%is_open, %one, %given)
  %y = onnx.node "Expand" opset 13 (%row, %wanted)
  return %y : !onnx.value
}

// Both paths of a residual block halve the width, each in its own way.
// CHECK-LABEL: func.func @residual
// CHECK-NOT: scan.if
// CHECK: graph.add %{{.*}} : tensor<1x2x?xf32>
func.func @residual(%x: tensor<1x2x?xf32>, %wide: tensor<2x2x3xf32>, %narrow: tensor<2x2x1xf32>) -> !onnx.value {
  %half = onnx.node "Conv" opset 11 (%x, %wide) {pads = array<i64: 1, 1>, strides = array<i64: 2>}
  %main = onnx.node "Conv" opset 11 (%half, %wide) {auto_pad = "SAME_UPPER"}
  %shortcut = onnx.node "Conv" opset 11 (%x, %narrow) {strides = array<i64: 2>}
  %y = onnx.node "Add" opset 14 (%main, %shortcut)
  return %y : !onnx.value
}

// Either of two unrelated sizes may be 1.
// CHECK-LABEL: func.func @unrelated
// CHECK-COUNT-2: scan.if
func.func @unrelated(%x: tensor<?xf32>, %y: tensor<?xf32>) -> !onnx.value {
  %sum = onnx.node "Add" opset 14 (%x, %y)
  return %sum : !onnx.value
}

// CHECK-LABEL: func.func @other_dialects(%arg0: f32) -> f32
// CHECK-NEXT: graph.neg
func.func @other_dialects(%x: f32) -> f32 {
  %y = graph.neg %x : f32
  return %y : f32
}
