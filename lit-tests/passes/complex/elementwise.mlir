// RUN: terrace-opt %s --split-complex --canonicalize --cse --dce | FileCheck %s
// RUN: %check-pass %s --split-complex

// CHECK-LABEL: @product
// CHECK-SAME: (%arg0: tensor<4x2xf32> {terrace.complex}, %arg1: tensor<4xf32>) -> (tensor<4x2xf32> {terrace.complex})
// CHECK-COUNT-2: graph.mul {{.*}} : tensor<4xf32>
// CHECK: graph.sub
// CHECK-COUNT-2: graph.mul {{.*}} : tensor<4xf32>
// CHECK: graph.add
// CHECK: graph.concatenate
func.func @product(%z: tensor<4xcomplex<f32>>, %x: tensor<4xf32>) -> tensor<4xcomplex<f32>> {
  %square = graph.mul %x, %x : tensor<4xf32>
  %w = graph.complex %x, %square : tensor<4xcomplex<f32>>
  %product = graph.mul %z, %w : tensor<4xcomplex<f32>>
  return %product : tensor<4xcomplex<f32>>
}

// A value that only passes through is not taken apart.
// CHECK-LABEL: @unchanged
// CHECK-NEXT: return %arg0
func.func @unchanged(%z: tensor<?xcomplex<f64>> {terrace.dims = ["n"]}) -> tensor<?xcomplex<f64>> {
  return %z : tensor<?xcomplex<f64>>
}

// CHECK-LABEL: @real_only
// CHECK-SAME: (%arg0: tensor<4xf32>) -> tensor<4xf32> {
// CHECK-NEXT: graph.exp
// CHECK-NEXT: return
func.func @real_only(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = graph.exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @functions
// CHECK-NOT: complex<
!z = tensor<?x3xcomplex<f64>>
func.func @functions(%z: !z, %w: !z) -> (!z, !z, !z, !z, tensor<?x3xf64>) {
  %div = graph.div %z, %w : !z
  %pow = graph.pow %div, %w : !z
  %atan2 = graph.atan2 %pow, %z : !z
  %sqrt = graph.sqrt %z : !z
  %rsqrt = graph.rsqrt %sqrt : !z
  %cbrt = graph.cbrt %rsqrt : !z
  %log = graph.log %cbrt : !z
  %log1p = graph.log1p %log : !z
  %exp = graph.exp %w : !z
  %expm1 = graph.expm1 %exp : !z
  %logistic = graph.logistic %expm1 : !z
  %sign = graph.sign %logistic : !z
  %sin = graph.sin %z : !z
  %cos = graph.cos %sin : !z
  %tan = graph.tan %cos : !z
  %tanh = graph.tanh %tan : !z
  %neg = graph.neg %tanh : !z
  %min = graph.min %neg, %w : !z
  %max = graph.max %min, %z : !z
  %abs = graph.abs %max : tensor<?x3xf64>
  return %atan2, %log1p, %sign, %max, %abs : !z, !z, !z, !z, tensor<?x3xf64>
}

// CHECK-LABEL: @scalars
// CHECK-SAME: (%arg0: tensor<2xf32> {terrace.complex}, %arg1: i32)
// CHECK-NOT: complex<
func.func @scalars(%z: complex<f32>, %n: i32) -> (complex<f64>, i1, i8) {
  %w = graph.convert %n : i32 to complex<f32>
  %less = graph.compare lt, %z, %w : complex<f32>
  %constant = graph.opaque_constant (0.0,-2.0) : complex<f32>
  %chosen = graph.select %less, %z, %constant : complex<f32>
  %wide = graph.convert %chosen : complex<f32> to complex<f64>
  %truth = graph.convert %chosen : complex<f32> to i1
  %whole = graph.convert %z : complex<f32> to i8
  return %wide, %truth, %whole : complex<f64>, i1, i8
}
