// RUN: terrace-opt %s --pass-pipeline='factor-by-panels{width=3}' | FileCheck %s
// RUN: %check-pass %s --pass-pipeline='factor-by-panels{width=3}' --check-tolerance=1e-7 --check-dynamic-size 11
// RUN: terrace-opt %s --pass-pipeline='factor-by-panels{width=1}' | FileCheck %s --check-prefix WIDE
// RUN: %check-pass %s --pass-pipeline='factor-by-panels{width=1}' --check-tolerance=1e-7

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
// CHECK-COUNT-3: scan.for %{{.*}} = 0 to 8 step 3
// CHECK-NOT: graph.triangular_solve
func.func @solves(%a: tensor<8x8xf64>, %b: tensor<8x?xf64>) -> (tensor<8x?xf64>, tensor<8x?xf64>, tensor<8x?xf64>) {
  %x = graph.triangular_solve %a, %b : tensor<8x8xf64>, tensor<8x?xf64>
  %y = graph.triangular_solve %a, %b transposed unit_diagonal : tensor<8x8xf64>, tensor<8x?xf64>
  %z = graph.triangular_solve %a, %b upper : tensor<8x8xf64>, tensor<8x?xf64>
  return %x, %y, %z : tensor<8x?xf64>, tensor<8x?xf64>, tensor<8x?xf64>
}

// CHECK-LABEL: @solve_for_vectors
// CHECK: scan.for %{{.*}} = 0 to 7 step 3
// CHECK:   scan.for %{{.*}} = 0 to 3 state(%{{.*}} = %{{.*}} : tensor<2x1x3xf64>)
func.func @solve_for_vectors(%a: tensor<2x7x7xf64>, %b: tensor<2x7x1xf64>) -> tensor<2x7x1xf64> {
  %x = graph.triangular_solve %a, %b upper transposed : tensor<2x7x7xf64>, tensor<2x7x1xf64>
  return %x : tensor<2x7x1xf64>
}

// CHECK-LABEL: @tall_lu
// CHECK: scan.for %{{.*}} = 0 to 7 step 3
// CHECK:   graph.lu %{{.*}} : tensor<2x13x3xf64>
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

// With 32 panels or more, eight at a time make a wide panel.
// WIDE-LABEL: @wide_panels
// WIDE:         scan.for %{{.*}} = 0 to 35 step 8
// WIDE:           scan.for %{{.*}} = 0 to 8 state(%{{.*}} = %{{.*}} : tensor<35x8xf64>)
// WIDE:           reduce %{{.*}} < 8
// WIDE-COUNT-2: scan.for %{{.*}} = 0 to 35 step 8
func.func @wide_panels(%x: tensor<35x60xf64>) -> (tensor<35x60xf64>, tensor<35x60xf64>, tensor<35xi64>, tensor<35xi64>) {
  %a = graph.contract %x, %x batch [] x [] over [1] x [1] : (tensor<35x60xf64>, tensor<35x60xf64>) -> tensor<35x35xf64>
  %l = graph.cholesky %a : tensor<35x35xf64>
  %y = graph.triangular_solve %l, %x transposed : tensor<35x35xf64>, tensor<35x60xf64>
  %r:3 = graph.lu %x : tensor<35x60xf64>
  return %y, %r#0, %r#1, %r#2 : tensor<35x60xf64>, tensor<35x60xf64>, tensor<35xi64>, tensor<35xi64>
}
