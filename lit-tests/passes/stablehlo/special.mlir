// RUN: terrace run %s --backend interp
// RUN: terrace run %s --no-fold

!v = tensor<4xf64>

// The expected values are SciPy's.
func.func @main() {
  %a = stablehlo.constant dense<[-0.5, 7.0, 25.0, 1.0e300]> : !v
  %bessel = chlo.bessel_i1e %a : !v -> !v
  %expected_bessel = stablehlo.constant dense<[-0.15642080318487173, 0.1422892347095986, 0.07857611331929278, 3.989422804014327e-151]> : !v
  check.expect_close %bessel, %expected_bessel, max_ulp_difference = 8 : !v, !v

  %s = stablehlo.constant dense<[2.0, 3.5, 3.0, 2.0]> : !v
  %q = stablehlo.constant dense<[1.0, 0.25, -20.25, 1.0e200]> : !v
  %zeta = chlo.zeta %s, %q : !v, !v -> !v
  %expected_zeta = stablehlo.constant dense<[1.6449340668482266, 128.54695896428433, -62.01139276237191, 1.0e-200]> : !v
  check.expect_close %zeta, %expected_zeta, max_ulp_difference = 8 : !v, !v

  %n = stablehlo.constant dense<[0.0, 1.0, 2.0, 1.0]> : !v
  %x = stablehlo.constant dense<[1.5, 0.5, 3.0, -30.5]> : !v
  %polygamma = chlo.polygamma %n, %x : !v, !v -> !v
  %expected_polygamma = stablehlo.constant dense<[0.03648997397857652, 4.93480220054468, -0.15411380631918856, 9.837349132820686]> : !v
  check.expect_close %polygamma, %expected_polygamma, max_ulp_difference = 16 : !v, !v

  %t = stablehlo.constant dense<[1.0, 0.5, 2.0, 3.0]> : !v
  %poles = stablehlo.constant dense<[2.0, 2.0, -1.0, 0.0]> : !v
  %undefined = chlo.zeta %t, %poles : !v, !v -> !v
  %infinite = chlo.is_pos_inf %undefined : !v -> tensor<4xi1>
  check.expect_eq_const %infinite, dense<[true, false, true, false]> : tensor<4xi1>

  %i = stablehlo.constant dense<[-3, 9223372036854775807]> : tensor<2xi64>
  %j = stablehlo.constant dense<[4611686018427387904, 9223372036854775807]> : tensor<2xi64>
  %high = chlo.mulhi %i, %j : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  check.expect_eq_const %high, dense<[-1, 4611686018427387903]> : tensor<2xi64>
  %k = stablehlo.constant dense<[-100, 100]> : tensor<2xi8>
  %square = chlo.mulhi %k, %k : tensor<2xi8>, tensor<2xi8> -> tensor<2xi8>
  check.expect_eq_const %square, dense<39> : tensor<2xi8>
  return
}
