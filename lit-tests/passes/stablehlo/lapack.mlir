// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp
// RUN: terrace run %s --no-fold

// CHECK-LABEL: @main
func.func @main() {
  %a = stablehlo.constant dense<[[3.0, 1.0], [4.0, 2.0]]> : tensor<2x2xf64>
  // CHECK: graph.qr
  %factors, %taus = stablehlo.custom_call @lapack_dgeqrf_ffi(%a) : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2xf64>)
  check.expect_almost_eq_const %factors, dense<[[-5.0, -2.2], [0.5, 0.4]]> : tensor<2x2xf64>
  check.expect_almost_eq_const %taus, dense<[1.6, 0.0]> : tensor<2xf64>
  %q = stablehlo.custom_call @lapack_dorgqr_ffi(%factors, %taus) : (tensor<2x2xf64>, tensor<2xf64>) -> tensor<2x2xf64>
  check.expect_almost_eq_const %q, dense<[[-0.6, -0.8], [-0.8, 0.6]]> : tensor<2x2xf64>

  // The marked column goes first, though it is the shorter.
  %marks = stablehlo.constant dense<[0, 1]> : tensor<2xi32>
  %pivoted:3 = stablehlo.custom_call @lapack_dgeqp3_ffi(%a, %marks)
    : (tensor<2x2xf64>, tensor<2xi32>) -> (tensor<2x2xf64>, tensor<2xi32>, tensor<2xf64>)
  check.expect_eq_const %pivoted#1, dense<[2, 1]> : tensor<2xi32>

  // The second pivot is zero.
  %ones = stablehlo.constant dense<1.0> : tensor<2xf64>
  %solved:5 = stablehlo.custom_call @lapack_dgtsv_ffi(%ones, %ones, %ones, %a)
    : (tensor<2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2x2xf64>) -> (tensor<2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<2x2xf64>, tensor<i32>)
  check.expect_eq_const %solved#4, dense<2> : tensor<i32>

  %p = stablehlo.constant dense<[[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 2.0]], [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 3.0]],
                                 [[-1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], [[1.0, 0.0, 0.0], [2.0, 1.0, 0.0], [0.0, 0.0, 1.0]]]> : tensor<4x3x3xf32>
  // CHECK: scan.if
  %factor, %info = stablehlo.custom_call @lapack_spotrf_ffi(%p) {mhlo.backend_config = {uplo = 76 : ui8}}
    : (tensor<4x3x3xf32>) -> (tensor<4x3x3xf32>, tensor<4xi32>)
  check.expect_eq_const %info, dense<[3, 0, 1, 2]> : tensor<4xi32>

  %h = stablehlo.constant dense<[[(4.0, 0.0), (0.0, -2.0)], [(0.0, 2.0), (2.0, 0.0)]]> : tensor<2x2xcomplex<f64>>
  %l = stablehlo.cholesky %h, lower = true : tensor<2x2xcomplex<f64>>
  check.expect_almost_eq_const %l, dense<[[(2.0, 0.0), (0.0, 0.0)], [(0.0, 1.0), (1.0, 0.0)]]> : tensor<2x2xcomplex<f64>>
  %adjoint = "stablehlo.triangular_solve"(%l, %h)
    {left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}
    : (tensor<2x2xcomplex<f64>>, tensor<2x2xcomplex<f64>>) -> tensor<2x2xcomplex<f64>>
  check.expect_almost_eq_const %adjoint, dense<[[(2.0, 0.0), (0.0, -1.0)], [(0.0, 0.0), (1.0, 0.0)]]> : tensor<2x2xcomplex<f64>>
  return
}

// Nothing looks for the failed pivot if the program only asks whether there is one.
// CHECK-LABEL: @is_definite
// CHECK-NOT: scan.if
func.func @is_definite(%p: tensor<4x3x3xf32>) -> tensor<4xi1> {
  %factor, %info = stablehlo.custom_call @lapack_spotrf_ffi(%p) {mhlo.backend_config = {uplo = 76 : ui8}}
    : (tensor<4x3x3xf32>) -> (tensor<4x3x3xf32>, tensor<4xi32>)
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %zeros = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<i32>) -> tensor<4xi32>
  %ok = stablehlo.compare EQ, %info, %zeros, SIGNED : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  return %ok : tensor<4xi1>
}
