// RUN: terrace run %s --input '[1, 2, 3]' --input '[2]' | FileCheck %s
// RUN: terrace run %s --input '[1, 2, 3]' --input '[2]' --backend interp | FileCheck %s
// RUN: not terrace run %s --input '[1, 2, 3, 4, 5]' --input '[0]' 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: not terrace run %s --input '[1, 2, 3]' --input '[-1]' 2>&1 | FileCheck %s --check-prefix=NEGATIVE

// CHECK: [1, 9, 9, 2, 9, 9, 3, 9]
// CHECK: [9, 2, 9]
// CHECK: [1, 9, 2, 2, 9, 3, 3]
// ZERO: the strides must be positive
// NEGATIVE: the interior padding is negative or too large
func.func @main(%x: tensor<?xi32>, %n: tensor<1xi64>) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<1xi64>
  %one = stablehlo.constant dense<1> : tensor<1xi64>
  %six = stablehlo.constant dense<6> : tensor<1xi64>
  %padded = stablehlo.dynamic_pad %x, %nine, %zero, %one, %n
    : (tensor<?xi32>, tensor<i32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xi32>
  %taken = stablehlo.real_dynamic_slice %padded, %one, %six, %n
    : (tensor<?xi32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xi32>
  %two = stablehlo.constant dense<2> : tensor<1xi64>
  %edges = stablehlo.constant dense<0> : tensor<1x2xi64>
  %pooled = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%padded, %nine, %two, %one, %one, %one, %edges)
    {called_computations = [@min]}
    : (tensor<?xi32>, tensor<i32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1x2xi64>) -> tensor<?xi32>
  return %padded, %taken, %pooled : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}

func.func private @min(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %c = stablehlo.minimum %a, %b : tensor<i32>
  return %c : tensor<i32>
}
