// RUN: terrace run %s --backend interp --entry close --input 1.0000003
// RUN: not terrace run %s --backend interp --entry close --input 1.0000005 2>&1 | FileCheck %s --check-prefix=CLOSE
// RUN: not terrace run %s --backend interp --entry close --input=-1 2>&1 | FileCheck %s --check-prefix=CLOSE
// RUN: terrace run %s --backend interp --entry almost --input '[1.00005, 2]'
// RUN: not terrace run %s --backend interp --entry almost --input '[1, 2.0002]' 2>&1 | FileCheck %s --check-prefix=ALMOST
// RUN: not terrace run %s --backend interp --entry infinite 2>&1 | FileCheck %s --check-prefix=INFINITE
// RUN: not terrace run %s --backend interp --entry assumed --input false 2>&1 | FileCheck %s --check-prefix=ASSUMED

// CLOSE: error: check failed: the tensors are not 0 to 3 ULP apart
func.func @close(%x: tensor<f32>) {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  stablehlo.custom_call @check.expect_close(%x, %one) : (tensor<f32>, tensor<f32>) -> ()
  return
}

// ALMOST: error: check failed: the tensors differ by more than 0.0001
func.func @almost(%x: tensor<2xf32>) {
  check.expect_almost_eq_const %x, dense<[1.0, 2.0]> : tensor<2xf32>
  return
}

// Infinity is not close to the largest number.
// INFINITE: error: check failed: the tensors are not 0 to 1 ULP apart
func.func @infinite() {
  %largest = stablehlo.constant dense<0x7F7FFFFF> : tensor<f32>
  %infinity = stablehlo.constant dense<0x7F800000> : tensor<f32>
  check.expect_close %largest, %infinity : tensor<f32>, tensor<f32>
  return
}

// ASSUMED: error: the batch is empty
func.func @assumed(%holds: tensor<i1>) {
  stablehlo.custom_call @shape_assertion(%holds) {error_message = "the batch is empty"} : (tensor<i1>) -> ()
  return
}
