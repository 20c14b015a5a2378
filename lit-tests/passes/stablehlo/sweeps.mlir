// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp

func.func @main() {
  // The NaN is in the triangle that is not read.
  %a = stablehlo.constant dense<[[2.0, 0x7FC00000], [3.0, 4.0]]> : tensor<2x2xf32>
  %b = stablehlo.constant dense<[[8.0, 8.0], [2.0, 4.0]]> : tensor<2x2xf32>
  // CHECK: scan.for %{{.*}} = 0 to 2
  %left = "stablehlo.triangular_solve"(%a, %b) {left_side = true, lower = true, unit_diagonal = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %left, dense<[[8.0, 8.0], [-22.0, -20.0]]> : tensor<2x2xf32>
  %right = "stablehlo.triangular_solve"(%a, %b) {left_side = false, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %right, dense<[[1.0, 2.0], [-0.5, 1.0]]> : tensor<2x2xf32>

  // Ties keep their order, even at the least value of the type.
  %x = stablehlo.constant dense<[[5, 7, 5, 1], [0, 0, 3, 0]]> : tensor<2x4xui8>
  // CHECK: scan.for %{{.*}} = 0 to 3
  %values, %positions = chlo.top_k(%x, k = 3) : tensor<2x4xui8> -> (tensor<2x3xui8>, tensor<2x3xi32>)
  check.expect_eq_const %values, dense<[[7, 5, 5], [3, 0, 0]]> : tensor<2x3xui8>
  check.expect_eq_const %positions, dense<[[1, 0, 2], [2, 0, 1]]> : tensor<2x3xi32>
  return
}
