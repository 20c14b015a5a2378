// RUN: terrace run %s --no-fold
// RUN: terrace run %s
// RUN: terrace run %s --backend interp
// RUN: terrace-opt %s | terrace-opt --mlir-print-op-generic | terrace-opt | FileCheck %s

!z = tensor<2xcomplex<f32>>

// CHECK: stablehlo.complex %{{.*}}, %{{.*}} : tensor<2xcomplex<f32>>
func.func @main() {
  %x = stablehlo.constant dense<[3.0, -4.0]> : tensor<2xf32>
  %y = stablehlo.constant dense<[4.0, -0.0]> : tensor<2xf32>
  %z = stablehlo.complex %x, %y : !z
  %re = stablehlo.real %z : (!z) -> tensor<2xf32>
  check.expect_eq %re, %x : tensor<2xf32>
  %length = stablehlo.abs %z : (!z) -> tensor<2xf32>
  check.expect_eq_const %length, dense<[5.0, 4.0]> : tensor<2xf32>
  %root = stablehlo.sqrt %z : !z
  check.expect_eq_const %root, dense<[(2.0,1.0), (0.0,-2.0)]> : !z
  %conjugate = chlo.conj %z : !z -> !z
  %square = chlo.square %conjugate : !z -> !z
  check.expect_eq_const %square, dense<[(-7.0,-24.0), (16.0,0.0)]> : !z
  %angle = chlo.acosh %z : !z -> !z
  check.expect_almost_eq_const %angle, dense<[(2.305509,0.936812), (2.063437,-3.141593)]> : !z
  %turned = stablehlo.complex %y, %x : !z
  %truths = stablehlo.convert %turned : (!z) -> tensor<2xi1>
  check.expect_eq_const %truths, dense<[true, false]> : tensor<2xi1>

  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %raised = chlo.broadcast_complex %x, %one : (tensor<2xf32>, tensor<f32>) -> !z
  %like = "chlo.constant_like"(%z) <{value = #complex.number<:f32 3.0, 2.0>}> : (!z) -> !z
  %less = stablehlo.compare LT, %like, %z, FLOAT : (!z, !z) -> tensor<2xi1>
  check.expect_eq_const %less, dense<[true, false]> : tensor<2xi1>
  %dot = stablehlo.dot_general %x, %raised, contracting_dims = [0] x [0] : (tensor<2xf32>, !z) -> tensor<complex<f64>>
  check.expect_eq_const %dot, dense<(25.0,-1.0)> : tensor<complex<f64>>

  %parts = stablehlo.bitcast_convert %z : (!z) -> tensor<2x2xf32>
  check.expect_eq_const %parts, dense<[[3.0, 4.0], [-4.0, 0.0]]> : tensor<2x2xf32>
  %words = stablehlo.bitcast_convert %z : (!z) -> tensor<2xui64>
  check.expect_eq_const %words, dense<[0x4080000040400000, 0x80000000C0800000]> : tensor<2xui64>
  %wide = stablehlo.bitcast_convert %words : (tensor<2xui64>) -> tensor<complex<f64>>
  %bytes = stablehlo.bitcast_convert %wide : (tensor<complex<f64>>) -> tensor<16xi8>
  %wide_again = stablehlo.bitcast_convert %bytes : (tensor<16xi8>) -> tensor<complex<f64>>
  %narrow = stablehlo.bitcast_convert %wide_again : (tensor<complex<f64>>) -> !z
  check.expect_eq %narrow, %z : !z
  %joined = stablehlo.bitcast_convert %narrow : (!z) -> tensor<complex<f64>>
  check.expect_eq %joined, %wide : tensor<complex<f64>>
  %from_words = stablehlo.bitcast_convert %words : (tensor<2xui64>) -> !z
  check.expect_eq %from_words, %z : !z
  return
}
