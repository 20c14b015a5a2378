// RUN: %round-trip
// RUN: terrace run %s --backend interp
// RUN: terrace run %s --no-fold

// The bits are those that `jax.lax.rng_bit_generator` gives on a CPU.
// CHECK: stablehlo.rng_bit_generator %{{.*}}, algorithm = DEFAULT
func.func @main() {
  %carries = stablehlo.constant dense<[5, 18446744073709551615]> : tensor<2xui64>
  %a:2 = stablehlo.rng_bit_generator %carries, algorithm = DEFAULT : (tensor<2xui64>) -> (tensor<2xui64>, tensor<5xui32>)
  check.expect_eq_const %a#0, dense<[5, 1]> : tensor<2xui64>
  check.expect_eq_const %a#1, dense<[1314562490, 4035658752, 2543735481, 4162936588, 64677483]> : tensor<5xui32>
  %long = stablehlo.constant dense<[5, 18446744073709551615, 7]> : tensor<3xui64>
  %b:2 = stablehlo.rng_bit_generator %long, algorithm = PHILOX : (tensor<3xui64>) -> (tensor<3xui64>, tensor<3xf64>)
  check.expect_eq_const %b#0, dense<[5, 1, 8]> : tensor<3xui64>

  %state = stablehlo.constant dense<[5, 9]> : tensor<2xui64>
  %c:2 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x2xui8>)
  check.expect_eq_const %c#0, dense<[5, 12]> : tensor<2xui64>
  check.expect_eq_const %c#1, dense<[[113, 42], [146, 162], [215, 123]]> : tensor<3x2xui8>
  %d:2 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<1x3xui32>)
  check.expect_eq_const %d#0, dense<[5, 11]> : tensor<2xui64>
  check.expect_eq_const %d#1, dense<[[3804237681, 1604586794, 3127050898]]> : tensor<1x3xui32>
  %e:2 = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<ui64>)
  check.expect_eq_const %e#0, dense<[5, 10]> : tensor<2xui64>
  check.expect_eq_const %e#1, dense<6891647807627726705> : tensor<ui64>

  %low = stablehlo.constant dense<-1> : tensor<i8>
  %high = stablehlo.constant dense<2> : tensor<i8>
  %count = stablehlo.constant dense<1000> : tensor<1xi64>
  // CHECK: stablehlo.rng %{{.*}}, distribution = UNIFORM
  %dice = stablehlo.rng %low, %high, %count, distribution = UNIFORM : (tensor<i8>, tensor<i8>, tensor<1xi64>) -> tensor<1000xi8>
  %uniform = stablehlo.convert %dice : (tensor<1000xi8>) -> tensor<1000xf32>
  %spread = call @mean_product(%uniform, %uniform) : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<f32>
  check.expect_almost_eq_const %spread, dense<0.667> : tensor<f32>, tolerance = 0.05

  // Two draws are independent.
  %mean = stablehlo.constant dense<1.0> : tensor<f32>
  %deviation = stablehlo.constant dense<2.0> : tensor<f32>
  %x = stablehlo.rng %mean, %deviation, %count, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<1000xf32>
  %y = stablehlo.rng %mean, %deviation, %count, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<1000xf32>
  %xx = call @mean_product(%x, %x) : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<f32>
  check.expect_almost_eq_const %xx, dense<5.0> : tensor<f32>, tolerance = 0.7
  %xy = call @mean_product(%x, %y) : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<f32>
  check.expect_almost_eq_const %xy, dense<1.0> : tensor<f32>, tolerance = 0.5
  return
}

func.func private @mean_product(%x: tensor<1000xf32>, %y: tensor<1000xf32>) -> tensor<f32> {
  %sum = stablehlo.dot %x, %y : (tensor<1000xf32>, tensor<1000xf32>) -> tensor<f32>
  %count = stablehlo.constant dense<1000.0> : tensor<f32>
  %mean = stablehlo.divide %sum, %count : tensor<f32>
  return %mean : tensor<f32>
}
