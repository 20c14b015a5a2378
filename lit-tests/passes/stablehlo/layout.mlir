// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp

func.func @main() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  // CHECK: graph.transpose {{.*}} dims [1, 0]
  // CHECK-NEXT: graph.broadcast {{.*}} to [3, 1, 2] dims [0, 2]
  %turned = stablehlo.broadcast_in_dim %x, dims = [2, 0] : (tensor<2x3xi32>) -> tensor<3x1x2xi32>
  check.expect_eq_const %turned, dense<[[[1, 4]], [[2, 5]], [[3, 6]]]> : tensor<3x1x2xi32>

  %nine = stablehlo.constant dense<9> : tensor<i32>
  // CHECK: graph.pad {{.*}} low [0, 0] high [0, 1] interior [0, 1]
  // CHECK-NEXT: graph.slice %{{.*}}[1, 1] sizes [1, 5]
  %padded = stablehlo.pad %x, %nine, low = [-1, -1], high = [0, 1], interior = [0, 1] : (tensor<2x3xi32>, tensor<i32>) -> tensor<1x5xi32>
  check.expect_eq_const %padded, dense<[[9, 5, 9, 6, 9]]> : tensor<1x5xi32>

  %strided = stablehlo.slice %x [0:2, 0:3:2] : (tensor<2x3xi32>) -> tensor<2x2xi32>
  check.expect_eq_const %strided, dense<[[1, 3], [4, 6]]> : tensor<2x2xi32>

  %negative = stablehlo.negate %nine : tensor<i32>
  // CHECK: graph.slice {{.*}} clamped sizes [1, 2]
  %corner = stablehlo.dynamic_slice %x, %negative, %nine, sizes = [1, 2] : (tensor<2x3xi32>, tensor<i32>, tensor<i32>) -> tensor<1x2xi32>
  %moved = stablehlo.dynamic_update_slice %x, %corner, %nine, %negative : (tensor<2x3xi32>, tensor<1x2xi32>, tensor<i32>, tensor<i32>) -> tensor<2x3xi32>
  check.expect_eq_const %moved, dense<[[1, 2, 3], [2, 3, 6]]> : tensor<2x3xi32>
  return
}
