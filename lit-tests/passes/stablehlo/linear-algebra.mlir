// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp
// RUN: terrace run %s --no-fold

func.func @main() {
  // The NaN is in the triangle that is not read.
  %a = stablehlo.constant dense<[[2.0, 0x7FC00000], [3.0, 4.0]]> : tensor<2x2xf32>
  %b = stablehlo.constant dense<[[8.0, 8.0], [2.0, 4.0]]> : tensor<2x2xf32>
  // CHECK: graph.triangular_solve {{.*}} unit_diagonal
  %left = "stablehlo.triangular_solve"(%a, %b) {left_side = true, lower = true, unit_diagonal = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %left, dense<[[8.0, 8.0], [-22.0, -20.0]]> : tensor<2x2xf32>
  %right = "stablehlo.triangular_solve"(%a, %b) {left_side = false, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %right, dense<[[1.0, 2.0], [-0.5, 1.0]]> : tensor<2x2xf32>

  %p = stablehlo.constant dense<[[[4.0, 2.0], [7.0, 10.0]], [[1.0, 2.0], [2.0, 1.0]]]> : tensor<2x2x2xf32>
  // CHECK: graph.cholesky
  %upper = stablehlo.cholesky %p : tensor<2x2x2xf32>
  check.expect_eq_const %upper, dense<[[[2.0, 1.0], [0.0, 3.0]], [[0x7FC00000, 0x7FC00000], [0.0, 0x7FC00000]]]> : tensor<2x2x2xf32>

  // LAPACK leaves the other triangle alone, and reports a failure.
  %factor, %info = stablehlo.custom_call @lapack_spotrf_ffi(%p) {mhlo.backend_config = {uplo = 85 : ui8}}
    : (tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>, tensor<2xi32>)
  check.expect_eq_const %factor, dense<[[[2.0, 1.0], [7.0, 3.0]], [[0x7FC00000, 0x7FC00000], [2.0, 0x7FC00000]]]> : tensor<2x2x2xf32>
  check.expect_eq_const %info, dense<[0, 2]> : tensor<2xi32>

  // Its pivots count from 1. The second operand only states the shape of a result.
  %singular = stablehlo.constant dense<[[1.0, 2.0], [2.0, 4.0]]> : tensor<2x2xf64>
  %shape = stablehlo.constant dense<2> : tensor<2xi32>
  // CHECK: graph.lu
  %lu:3 = stablehlo.custom_call @lapack_dgetrf_ffi(%singular, %shape) {indices_of_shape_operands = dense<1> : tensor<1xi64>}
    : (tensor<2x2xf64>, tensor<2xi32>) -> (tensor<?x?xf64>, tensor<2xi32>, tensor<i32>)
  check.expect_eq_const %lu#0, dense<[[2.0, 4.0], [0.5, 0.0]]> : tensor<2x2xf64>
  check.expect_eq_const %lu#1, dense<[2, 2]> : tensor<2xi32>
  check.expect_eq_const %lu#2, dense<2> : tensor<i32>

  // From the right, with the transpose of the lower triangle.
  %x = stablehlo.custom_call @lapack_strsm_ffi(%a, %b)
    {mhlo.backend_config = {diag = 78 : ui8, side = 82 : ui8, trans_x = 84 : ui8, uplo = 76 : ui8}}
    : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  check.expect_eq_const %x, dense<[[4.0, -1.0], [1.0, 0.25]]> : tensor<2x2xf32>

  %triangles = stablehlo.constant dense<[[[2.0, 0.0], [1.0, 1.0]], [[1.0, 0.0], [3.0, 4.0]]]> : tensor<2x2x2xf32>
  %columns = stablehlo.constant dense<[[[4.0], [5.0]], [[1.0], [11.0]]]> : tensor<2x2x1xf32>
  %batch = "stablehlo.triangular_solve"(%triangles, %columns) {left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2x2xf32>, tensor<2x2x1xf32>) -> tensor<2x2x1xf32>
  check.expect_eq_const %batch, dense<[[[2.0], [3.0]], [[1.0], [2.0]]]> : tensor<2x2x1xf32>
  return
}
