// RUN: terrace run %s --entry down -i '[[1, 10], [2, 20], [3, 30]]' | FileCheck %s --check-prefix=DOWN
// RUN: terrace run %s --entry down -i '[[1, 10], [2, 20], [3, 30]]' --backend interp | FileCheck %s --check-prefix=DOWN
// RUN: terrace run %s --entry backward -i '[1, 2, 4]' -i '[3]' | FileCheck %s --check-prefix=BACKWARD
// RUN: not terrace run %s --entry backward -i '[1, 2, 4]' -i '[2]' 2>&1 | FileCheck %s --check-prefix=SHORT
// RUN: sed 's/\[@add/[@down/' %s | not terrace-opt 2>&1 | FileCheck %s --check-prefix=WRONG

// DOWN: [1, 10]
// DOWN: [3, 30]
// DOWN: [6, 60]
func.func @down(%x: tensor<?x2xi32>) -> tensor<?x2xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %ones = stablehlo.constant dense<1> : tensor<2xi32>
  %none = stablehlo.constant dense<0> : tensor<3xi32>
  %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x2xi32>) -> tensor<i32>
  %n = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
  %window = stablehlo.concatenate %n, %one, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %margin = stablehlo.subtract %n, %one : tensor<1xi32>
  %edges = stablehlo.concatenate %margin, %none, dim = 0 : (tensor<1xi32>, tensor<3xi32>) -> tensor<4xi32>
  %padding = stablehlo.reshape %edges : (tensor<4xi32>) -> tensor<2x2xi32>
  %y = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %window, %ones, %ones, %ones, %padding)
      {called_computations = [@add]}
      : (tensor<?x2xi32>, tensor<i32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<?x2xi32>
  return %y : tensor<?x2xi32>
}

// BACKWARD: [7, 6, 4]
// SHORT: error: a dynamic window is only supported as a running total
func.func @backward(%x: tensor<?xi32>, %window: tensor<1xi32>) -> tensor<?xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %none = stablehlo.constant dense<0> : tensor<1xi32>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %margin = stablehlo.subtract %window, %one : tensor<1xi32>
  %edges = stablehlo.concatenate %none, %margin, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %padding = stablehlo.reshape %edges : (tensor<2xi32>) -> tensor<1x2xi32>
  %y = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %window, %one, %one, %one, %padding)
      {called_computations = [@add]}
      : (tensor<?xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x2xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}

// WRONG: error: {{.*}}the reducer @down has the type
func.func private @add(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %sum = stablehlo.add %a, %b : tensor<i32>
  return %sum : tensor<i32>
}
