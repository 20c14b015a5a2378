// RUN: terrace-opt %s --convert-stablehlo-to-graph --canonicalize --cse | FileCheck %s
// RUN: terrace run %s --backend interp --entry repeated --input '[1, 2]' | FileCheck %s --check-prefix=REPEATED
// RUN: terrace run %s --backend interp --entry shifted --input '[1, 2, 3]' --input '[-2]' --input '[1]' | FileCheck %s --check-prefix=SHIFTED
// RUN: not terrace run %s --backend interp --entry mixed --input '[1, 2, 3]' --input '[1, 2]' 2>&1 | FileCheck %s --check-prefix=MIXED

// The shape is seen through, back to the size that it comes from.
// CHECK-LABEL: @repeated
// CHECK: %[[N:.*]] = graph.dim %arg0, 0
// CHECK: scan.assert {{.*}} "the size does not fit in i32"
// CHECK-NEXT: graph.broadcast %arg0 to [%[[N]] * 2, %[[N]]] dims [1]
// REPEATED: [1, 2]
// REPEATED: [1, 2]
// REPEATED: [1, 2]
// REPEATED: [1, 2]
func.func @repeated(%x: tensor<?xi32>) -> tensor<?x?xi32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  %columns = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rows = stablehlo.add %columns, %columns : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [1] : (tensor<?xi32>, tensor<2xi32>) -> tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}

// SHIFTED: [3, 9]
func.func @shifted(%x: tensor<?xi32>, %low: tensor<1xi32>, %high: tensor<1xi32>) -> tensor<?xi32> {
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %none = stablehlo.constant dense<0> : tensor<1xi32>
  %0 = stablehlo.dynamic_pad %x, %nine, %low, %high, %none
    : (tensor<?xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// MIXED: a dynamic size must be 2 here
func.func @mixed(%x: tensor<?xi32>, %y: tensor<2xi32>) -> tensor<?xi32> {
  %0 = stablehlo.add %x, %y : (tensor<?xi32>, tensor<2xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
