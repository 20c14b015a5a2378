// RUN: terrace run %s --backend interp
// RUN: terrace run %s --no-fold

func.func @main() {
  // The known answer for a zero key and a zero counter, from Salmon and others' Random123.
  %zero = stablehlo.constant dense<0> : tensor<ui32>
  %bits:2 = stablehlo.custom_call @terrace.threefry(%zero, %zero, %zero, %zero)
    : (tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>) -> (tensor<ui32>, tensor<ui32>)
  check.expect_eq_const %bits#0, dense<0x6b200159> : tensor<ui32>
  check.expect_eq_const %bits#1, dense<0x99ba4efe> : tensor<ui32>

  // For a shape of 1 this is `1 - exp(-x)`.
  %shape = stablehlo.constant dense<1.0> : tensor<2xf64>
  %x = stablehlo.constant dense<[0.0, 2.0]> : tensor<2xf64>
  %p = stablehlo.custom_call @terrace.special(%shape, %x) {backend_config = "gammainc"}
    : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  check.expect_almost_eq_const %p, dense<[0.0, 0.8646647167633873]> : tensor<2xf64>
  return
}
