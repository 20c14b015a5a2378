// RUN: terrace run %s --backend interp --input '[nan, -0.0, 2.5, -inf]' --input '[1, 0, -3, 2]' | FileCheck %s
// RUN: terrace run %s --input '[nan, -0.0, 2.5, -inf]' --input '[1, 0, -3, 2]' | FileCheck %s

func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xi8>, tensor<4xi1>) {
  // CHECK: [NaN, 0.0, 2.5, 2.0]
  %greater = graph.max %a, %b : tensor<4xf32>
  // CHECK-NEXT: [NaN, -0.0, 1.0, -1.0]
  %sign = graph.sign %a : tensor<4xf32>
  // CHECK-NEXT: [NaN, -0.0, 2.0, -inf]
  %even = graph.round_even %a : tensor<4xf32>
  // CHECK-NEXT: [0, 0, 2, -128]
  %saturated = graph.convert %a : tensor<4xf32> to tensor<4xi8>
  // CHECK-NEXT: [true, false, true, true]
  %differ = graph.compare ne, %a, %b : tensor<4xf32>
  return %greater, %sign, %even, %saturated, %differ : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xi8>, tensor<4xi1>
}
