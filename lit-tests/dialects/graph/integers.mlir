// RUN: terrace run %s --backend interp --input '[7, -7, 5, -128]' --input '[2, 2, 0, -1]' | FileCheck %s
// RUN: terrace run %s --input '[7, -7, 5, -128]' --input '[2, 2, 0, -1]' | FileCheck %s

func.func @main(%a: tensor<4xi8>, %b: tensor<4xi8>) -> (tensor<4xi8>, tensor<4xi8>, tensor<4xi8>, tensor<4xi8>, tensor<4xui8>) {
  // CHECK: [14, -14, 0, -128]
  %product = graph.mul %a, %b : tensor<4xi8>
  // CHECK-NEXT: [3, -3, -1, -128]
  %quotient = graph.div %a, %b : tensor<4xi8>
  // CHECK-NEXT: [1, -1, 5, 0]
  %remainder = graph.rem %a, %b : tensor<4xi8>
  // CHECK-NEXT: [1, -2, 5, -1]
  %shifted = graph.shift_right_arithmetic %a, %b : tensor<4xi8>
  // CHECK-NEXT: [7, 249, 5, 128]
  %wrapped = graph.convert %a : tensor<4xi8> to tensor<4xui8>
  return %product, %quotient, %remainder, %shifted, %wrapped
      : tensor<4xi8>, tensor<4xi8>, tensor<4xi8>, tensor<4xi8>, tensor<4xui8>
}
