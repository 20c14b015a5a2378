// RUN: terrace-opt %s --flatten-tuples | FileCheck %s
// RUN: terrace run %s --input 3 --input '[1, 2]' --input 5 | FileCheck %s --check-prefix=RESULT

!pair = tuple<tensor<i32>, tuple<!stablehlo.token, tensor<2xf32>>>

// CHECK: @main(%arg0: tensor<i32>, %arg1: tensor<2xf32>, %arg2: tensor<f32> {terrace.name = "last"}) -> (tensor<i32>, tensor<2xf32>, tensor<f32>)
// CHECK-NOT: {{tuple|token}}
// RESULT: arr_0: tensor<i32> = 0
// RESULT: arr_1: tensor<2xf32> = [8.0, 16.0]
// RESULT: arr_2: tensor<f32> = 5.0
func.func @main(%start: !pair, %last: tensor<f32> {terrace.name = "last"}) -> (!pair, !stablehlo.token, tensor<f32>) {
  %end = stablehlo.while(%state = %start) : !pair cond {
    %left = stablehlo.get_tuple_element %state[0] : (!pair) -> tensor<i32>
    %goes_on = stablehlo.convert %left : (tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %next = func.call @step(%state) : (!pair) -> !pair
    stablehlo.return %next : !pair
  }
  %token = stablehlo.create_token : !stablehlo.token
  return %end, %token, %last : !pair, !stablehlo.token, tensor<f32>
}

func.func private @step(%state: !pair) -> !pair {
  %count = stablehlo.get_tuple_element %state[0] : (!pair) -> tensor<i32>
  %inner = stablehlo.get_tuple_element %state[1] : (!pair) -> tuple<!stablehlo.token, tensor<2xf32>>
  %token = stablehlo.get_tuple_element %inner[0] : (tuple<!stablehlo.token, tensor<2xf32>>) -> !stablehlo.token
  %x = stablehlo.get_tuple_element %inner[1] : (tuple<!stablehlo.token, tensor<2xf32>>) -> tensor<2xf32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %fewer = stablehlo.subtract %count, %one : tensor<i32>
  %doubled = stablehlo.add %x, %x : tensor<2xf32>
  %later = stablehlo.after_all %token, %token : !stablehlo.token
  %rest = stablehlo.tuple %later, %doubled : tuple<!stablehlo.token, tensor<2xf32>>
  %next = stablehlo.tuple %fewer, %rest : !pair
  return %next : !pair
}
