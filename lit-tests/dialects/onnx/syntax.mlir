// RUN: %round-trip

// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[NONE:.*]] = onnx.none
// CHECK-NEXT: %[[Y:.*]] = onnx.node "Clip" opset 13 (%arg0, %[[NONE]], %arg0){{$}}
// CHECK-NEXT: onnx.node "Split" opset 18 (%[[Y]]) {axis = 0 : i64, num_outputs = 2 : i64} -> 2
// CHECK-NEXT: onnx.node "Scan" opset 16 (%{{.*}}) {num_scan_inputs = 1 : i64} graph "body" {
// CHECK-NEXT: ^bb0(%[[ROW:.*]]: !onnx.value):
// CHECK-NEXT: onnx.yield %[[ROW]]
// CHECK-NEXT: }
// CHECK-NEXT: onnx.output %{{.*}} : tensor<2xf32>
func.func @main(%x: tensor<4xf32>) -> tensor<2xf32> {
  %none = onnx.none
  %y = onnx.node "Clip" opset 13 (%x, %none, %x)
  %first, %second = onnx.node "Split" opset 18 (%y) {axis = 0, num_outputs = 2} -> 2
  %rows = onnx.node "Scan" opset 16 (%second) {num_scan_inputs = 1} graph "body" {
  ^bb0(%row: !onnx.value):
    onnx.yield %row
  }
  %result = onnx.output %rows : tensor<2xf32>
  return %result : tensor<2xf32>
}
