// RUN: terrace-opt %s --pass-pipeline='factor-by-panels{width=3}' | FileCheck %s
// RUN: %check-pass %s --pass-pipeline='factor-by-panels{width=3}' --check-tolerance=1e-7 --check-dynamic-size 11

// CHECK-LABEL: @cholesky
// CHECK:     scan.for %{{.*}} = 0 to 10 step 3
// CHECK:       scan.for %{{.*}} = 0 to 3 state(%{{.*}} = %{{.*}} : tensor<2x4x6x3xf64>)
// CHECK:       structured.generate (%{{.*}} < 2, %{{.*}} < 10, %{{.*}} < 10, reduce %{{.*}} < 3)
// CHECK-NOT: graph.cholesky
func.func @cholesky(%x: tensor<2x10x30xf64>) -> tensor<2x10x10xf64> {
  %a = graph.contract %x, %x batch [0] x [0] over [2] x [2] : (tensor<2x10x30xf64>, tensor<2x10x30xf64>) -> tensor<2x10x10xf64>
  %l = graph.cholesky %a : tensor<2x10x10xf64>
  return %l : tensor<2x10x10xf64>
}

// CHECK-LABEL: @not_definite
// CHECK: scan.for %{{.*}} step 3
func.func @not_definite(%a: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %l = graph.cholesky %a : tensor<?x?xf64>
  return %l : tensor<?x?xf64>
}

// CHECK-LABEL: @solves
// CHECK-COUNT-3: graph.triangular_solve {{.*}} : tensor<3x3xf64>, tensor<3x?xf64>
func.func @solves(%a: tensor<8x8xf64>, %b: tensor<8x?xf64>) -> (tensor<8x?xf64>, tensor<8x?xf64>, tensor<8x?xf64>) {
  %x = graph.triangular_solve %a, %b : tensor<8x8xf64>, tensor<8x?xf64>
  %y = graph.triangular_solve %a, %b transposed unit_diagonal : tensor<8x8xf64>, tensor<8x?xf64>
  %z = graph.triangular_solve %a, %b upper : tensor<8x8xf64>, tensor<8x?xf64>
  return %x, %y, %z : tensor<8x?xf64>, tensor<8x?xf64>, tensor<8x?xf64>
}

// CHECK-LABEL: @tall_lu
// CHECK: scan.for %{{.*}} = 0 to 7 step 3
// CHECK:   graph.lu %{{.*}} : tensor<2x13x3xf64>
// CHECK:   graph.triangular_solve {{.*}} unit_diagonal : tensor<2x3x3xf64>, tensor<2x3x7xf64>
func.func @tall_lu(%a: tensor<2x13x7xf64>) -> (tensor<2x13x7xf64>, tensor<2x7xi64>, tensor<2x13xi64>) {
  %r:3 = graph.lu %a : tensor<2x13x7xf64>
  return %r#0, %r#1, %r#2 : tensor<2x13x7xf64>, tensor<2x7xi64>, tensor<2x13xi64>
}

// CHECK-LABEL: @wide_lu
// CHECK: graph.lu %{{.*}} : tensor<?x3xf64>
func.func @wide_lu(%a: tensor<?x16xf64>) -> (tensor<?x16xf64>, tensor<?xi64>, tensor<?xi64>) {
  %r:3 = graph.lu %a : tensor<?x16xf64>
  return %r#0, %r#1, %r#2 : tensor<?x16xf64>, tensor<?xi64>, tensor<?xi64>
}

// Two panels, and many matrices that may well be small, are left whole.
// CHECK-LABEL: @small
// CHECK-NOT: scan.for
// CHECK: return
func.func @small(%a: tensor<6x6xf64>, %many: tensor<17x?x?xf64>) -> (tensor<6x6xf64>, tensor<17x?x?xf64>) {
  %l = graph.cholesky %a : tensor<6x6xf64>
  %each = graph.cholesky %many : tensor<17x?x?xf64>
  return %l, %each : tensor<6x6xf64>, tensor<17x?x?xf64>
}
