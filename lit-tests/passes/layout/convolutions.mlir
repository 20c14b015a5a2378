// RUN: terrace-opt %s --convert-stablehlo-to-graph --canonicalize --assign-layouts --canonicalize | FileCheck %s
// RUN: terrace-opt %s --convert-stablehlo-to-graph | %check-pass --canonicalize --assign-layouts --canonicalize

// Two NCHW layers with a bias, a pooling and a shortcut. Only the argument and the result are converted.
// CHECK: graph.transpose %arg0 dims [0, 2, 3, 1]
// CHECK-NOT: graph.transpose %{{[0-9]}}
// CHECK: graph.convolution
// CHECK-NOT: graph.transpose %{{[0-9]}}
// CHECK: graph.reduce_window {{.*}} window [1, 2, 2, 1]
// CHECK-NOT: graph.transpose %{{[0-9]}}
// CHECK: graph.convolution
// CHECK-NEXT: graph.add {{.*}} : tensor<1x5x5x4xf32>
// CHECK-NEXT: graph.transpose {{.*}} dims [0, 3, 1, 2]
// CHECK-NEXT: return
func.func @main(%x: tensor<1x3x12x12xf32>, %first: tensor<4x3x3x3xf32>, %bias: tensor<4xf32>, %second: tensor<4x4x3x3xf32>)
    -> tensor<1x4x5x5xf32> {
  %0 = stablehlo.convolution(%x, %first) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x3x12x12xf32>, tensor<4x3x3x3xf32>) -> tensor<1x4x10x10xf32>
  %1 = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<4xf32>) -> tensor<1x4x10x10xf32>
  %2 = stablehlo.add %0, %1 : tensor<1x4x10x10xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %3 = "stablehlo.reduce_window"(%2, %zero) <{window_dimensions = array<i64: 1, 1, 2, 2>, window_strides = array<i64: 1, 1, 2, 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %most = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %most : tensor<f32>
  }) : (tensor<1x4x10x10xf32>, tensor<f32>) -> tensor<1x4x5x5xf32>
  %4 = stablehlo.convolution(%3, %second) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 1]]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x4x5x5xf32>, tensor<4x4x3x3xf32>) -> tensor<1x4x5x5xf32>
  %5 = stablehlo.add %4, %3 : tensor<1x4x5x5xf32>
  return %5 : tensor<1x4x5x5xf32>
}
