// RUN: not terrace-opt %s --convert-onnx-to-graph 2>&1 | FileCheck %s

// A node that only depends on a refused one is not named.
// CHECK: error: cannot compile `ImageDecoder`, `Clip`,
// CHECK: `ImageDecoder`: it is not supported
// CHECK-NOT: `Neg`
// CHECK: `Clip`: it is read from opset 6 to 29, not 1
// CHECK: `Abs`: it is read from opset 6 to 29, not 99
// CHECK: `Elu`: the attribute `beta` is not supported
// CHECK: `Gelu`: the approximate `sigmoid` is not supported
// CHECK: `Sqrt`: it is not defined on i64
// CHECK: `Add`: its inputs differ in type
// CHECK: `Mul`: it needs the input `B`
// CHECK: `Cast`: the data type INT4 is not supported
// CHECK: `Squeeze`: its `axes` must be known when it is compiled
// CHECK: `Loop`: a state that changes between steps, from tensor<2xf32> to tensor<2xi64>, is not supported
// CHECK: `TfIdfVectorizer`: it is not supported
// CHECK: `Reshape`: its `shape` is for more than 64 dimensions
// CHECK: `Mod`: the attribute `fmod` must be 0 or 1
func.func @main(%x: tensor<2xf32>, %n: tensor<i64>, %c: tensor<i1>, %long: tensor<50000xi64>) {
  %image = onnx.node "ImageDecoder" opset 15 (%x)
  %skipped = onnx.node "Neg" opset 13 (%image)
  %old = onnx.node "Clip" opset 1 (%skipped)
  %new = onnx.node "Abs" opset 99 (%x)
  %attribute = onnx.node "Elu" opset 13 (%x) {beta = 1.0}
  %word = onnx.node "Gelu" opset 20 (%x) {approximate = "sigmoid"}
  %element = onnx.node "Sqrt" opset 13 (%n)
  %mixed = onnx.node "Add" opset 13 (%x, %n)
  %short = onnx.node "Mul" opset 13 (%x)
  %narrow = onnx.node "Cast" opset 21 (%x) {to = 22}
  %unknown = onnx.node "Squeeze" opset 13 (%x, %n)
  %retyped = onnx.node "Loop" opset 13 (%n, %c, %x) graph "body" {
  ^bb0(%step: !onnx.value, %holds: !onnx.value, %state: !onnx.value):
    %whole = onnx.node "Cast" opset 13 (%state) {to = 7}
    onnx.yield %holds, %whole
  }
  %branch = onnx.node "If" opset 13 (%image) graph "then_branch" {
    %inner = onnx.node "TfIdfVectorizer" opset 13 (%x)
    onnx.yield %inner
  }
  %deep = onnx.node "Reshape" opset 14 (%x, %long)
  %flag = onnx.node "Mod" opset 13 (%x, %x) {fmod = 2}
  return
}
