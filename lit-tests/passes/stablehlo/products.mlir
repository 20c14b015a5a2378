// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp

func.func @main() {
  %narrow = stablehlo.constant dense<100> : tensor<2xi8>
  // CHECK: graph.contract {{.*}} over [0] x [0] : (tensor<2xi32>, tensor<2xi32>) -> tensor<i32>
  %wide = stablehlo.dot %narrow, %narrow : (tensor<2xi8>, tensor<2xi8>) -> tensor<i32>
  check.expect_eq_const %wide, dense<20000> : tensor<i32>

  %p = stablehlo.constant dense<[[true, true], [false, false]]> : tensor<2x2xi1>
  %any = stablehlo.dot_general %p, %p, contracting_dims = [1] x [1] : (tensor<2x2xi1>, tensor<2x2xi1>) -> tensor<2x2xi1>
  check.expect_eq_const %any, dense<[[true, false], [false, false]]> : tensor<2x2xi1>

  // Each image of the batch is padded, and meets its own reversed kernel.
  %images = stablehlo.constant dense<[[[1, 2, 3]], [[4, 5, 6]]]> : tensor<2x1x3xi32>
  %kernels = stablehlo.constant dense<[[[1, 10]], [[1, -1]]]> : tensor<2x1x2xi32>
  // CHECK: graph.convolution {{.*}} strides [2] dilations [1] groups 2
  %features = stablehlo.convolution(%images, %kernels) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0],
    window = {stride = [2], pad = [[1, 0]], reverse = [true]} {batch_group_count = 2, feature_group_count = 1}
    : (tensor<2x1x3xi32>, tensor<2x1x2xi32>) -> tensor<1x2x2xi32>
  check.expect_eq_const %features, dense<[[[1, 23], [4, 1]]]> : tensor<1x2x2xi32>
  return
}
