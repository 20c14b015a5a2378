// RUN: terrace run %s --backend interp
// RUN: terrace run %s --no-fold

!all = tensor<4x1xf64>
!each = tensor<1xf64>

func.func @main() {
  %x = stablehlo.constant dense<[[0.0], [0.0], [0.0], [4.0]]> : !all
  %scale = stablehlo.constant dense<4.0> : !each
  %offset = stablehlo.constant dense<1.0> : !each
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 1.0 : f32, feature_index = 1}
    : (!all, !each, !each) -> (!all, !each, !each)
  check.expect_eq_const %y, dense<[[-1.0], [-1.0], [-1.0], [7.0]]> : !all
  check.expect_eq_const %variance, dense<3.0> : !each
  %again = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance) {epsilon = 1.0 : f32, feature_index = 1}
    : (!all, !each, !each, !each, !each) -> !all
  check.expect_eq %again, %y : !all

  %dy = stablehlo.constant dense<[[8.0], [0.0], [0.0], [0.0]]> : !all
  %d:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %dy) {epsilon = 1.0 : f32, feature_index = 1}
    : (!all, !each, !each, !each, !all) -> (!all, !each, !each)
  check.expect_eq_const %d#0, dense<[[11.0], [-5.0], [-5.0], [-1.0]]> : !all
  check.expect_eq_const %d#1, dense<-4.0> : !each
  check.expect_eq_const %d#2, dense<8.0> : !each
  return
}
