// RUN: terrace-opt %s --name-symbols | FileCheck %s

// CHECK-LABEL: func.func @exported
// CHECK-SAME: %arg0: tensor<?x3xf32> {terrace.dims = ["n", ""]}, %arg1: tensor<?xf32> {terrace.dims = ["n"]}
// CHECK-SAME: %arg2: tensor<?xf32> {terrace.dims = ["arg2.dim0"]}
// CHECK-SAME: terrace.constraints = ["n >= 1", "arg2.dim0 <= (n + 1) * n"]
// CHECK-COUNT-3: @shape_assertion
func.func @exported(%x: tensor<?x3xf32>, %y: tensor<?xf32>, %z: tensor<?xf32>) {
  %one = stablehlo.constant dense<1> : tensor<i64>
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %1 = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %2 = stablehlo.get_dimension_size %z, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %n = stablehlo.convert %0 : (tensor<i32>) -> tensor<i64>
  %k = stablehlo.convert %2 : (tensor<i32>) -> tensor<i64>
  %is_positive = stablehlo.compare GE, %n, %one, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%is_positive) {has_side_effect = true} : (tensor<i1>) -> ()
  %is_same = stablehlo.compare EQ, %1, %0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%is_same) {has_side_effect = true} : (tensor<i1>) -> ()
  %next = stablehlo.add %n, %one : tensor<i64>
  %limit = stablehlo.multiply %next, %n : tensor<i64>
  %fits = stablehlo.compare LE, %k, %limit, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%fits) {has_side_effect = true} : (tensor<i1>) -> ()
  call @wrapped(%n) : (tensor<i64>) -> ()
  return
}

func.func private @wrapped(%n: tensor<i64> {jax.global_constant = "n"}) {
  return
}

// A size that has been cut to eight bits is no longer the size.
// CHECK-LABEL: func.func @narrowed
// CHECK-NOT: terrace.
// CHECK: return
func.func @narrowed(%x: tensor<?xf32>) {
  %five = stablehlo.constant dense<5> : tensor<i8>
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %low = stablehlo.convert %n : (tensor<i32>) -> tensor<i8>
  %holds = stablehlo.compare EQ, %low, %five, SIGNED : (tensor<i8>, tensor<i8>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%holds) {has_side_effect = true} : (tensor<i1>) -> ()
  return
}

// CHECK-LABEL: func.func @named_already
// CHECK-SAME: {terrace.dims = ["rows"]}, %arg1: tensor<?xf32>) {
func.func @named_already(%x: tensor<?xf32> {terrace.dims = ["rows"]}, %y: tensor<?xf32>) {
  %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %1 = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %is_same = stablehlo.compare EQ, %1, %0, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%is_same) {has_side_effect = true} : (tensor<i1>) -> ()
  return
}
