// RUN: terrace-opt %s --split-complex=reassociate | FileCheck %s
// RUN: terrace-opt %s --split-complex | FileCheck %s --check-prefix=EXACT
// RUN: %check-pass %s --split-complex
// RUN: %check-pass %s --split-complex=reassociate

!matrix = tensor<3x3xcomplex<f32>>
!row = tensor<3xcomplex<f32>>

// CHECK-LABEL: @moves
// CHECK-NOT: complex<
func.func @moves(%z: !matrix, %fill: complex<f32>, %at: tensor<2xi32>) -> (tensor<?x3xcomplex<f32>>, tensor<2x1x3xcomplex<f32>>) {
  %turned = graph.transpose %z dims [1, 0] : !matrix -> !matrix
  %padded = graph.pad %turned with %fill low [1, 0] high [0, 0] interior [0, 0] : !matrix -> tensor<4x3xcomplex<f32>>
  %reversed = graph.reverse %padded dims [1] : tensor<4x3xcomplex<f32>>
  %positions = graph.iota [3, 3] along 1 : !matrix
  %joined = graph.concatenate %reversed, %positions along 0 : (tensor<4x3xcomplex<f32>>, !matrix) -> tensor<7x3xcomplex<f32>>
  %corner = graph.extract %z[2, 1] : !matrix
  %changed = graph.insert %joined[5, 0] with %corner : tensor<7x3xcomplex<f32>>
  %rows = graph.dim %z, 0 : !matrix
  %window = graph.slice %changed[3, 0] sizes [%rows, 3] strides [1, 1] : tensor<7x3xcomplex<f32>> -> tensor<?x3xcomplex<f32>>
  %picked = graph.gather %joined at %at axes [0] sizes [1, 3] : tensor<7x3xcomplex<f32>>, tensor<2xi32> -> tensor<2x1x3xcomplex<f32>>
  return %window, %picked : tensor<?x3xcomplex<f32>>, tensor<2x1x3xcomplex<f32>>
}

// CHECK-LABEL: @product
// CHECK-COUNT-4: graph.contract
// CHECK-NOT: graph.contract
func.func @product(%a: !matrix, %z: !row) -> !row {
  %y = graph.contract %a, %z batch [] x [] over [1] x [0] : (!matrix, !row) -> !row
  return %y : !row
}

// CHECK-LABEL: @real_factor
// CHECK-COUNT-2: graph.contract
// CHECK-NOT: graph.contract
// EXACT-LABEL: @real_factor
// EXACT-COUNT-4: graph.contract
func.func @real_factor(%a: tensor<3x3xf32>, %z: !row) -> !row {
  %complex = graph.convert %a : tensor<3x3xf32> to !matrix
  %turned = graph.transpose %complex dims [1, 0] : !matrix -> !matrix
  %y = graph.contract %turned, %z batch [] x [] over [1] x [0] : (!matrix, !row) -> !row
  return %y : !row
}

// CHECK-LABEL: @sum
// CHECK-COUNT-2: graph.reduce {{.*}} combine graph.add
// CHECK-COUNT-2: graph.running_sum
func.func @sum(%z: !matrix, %start: complex<f32>) -> !row {
  %sums = graph.reduce %z from %start over [1] : !matrix -> !row combine graph.add
  %totals = graph.running_sum %sums from %start along 0 backward : !row
  return %totals : !row
}

// CHECK-LABEL: @coupled
// CHECK: graph.reduce {{.*}} : tensor<3x3xf32>, tensor<3x3xf32> -> tensor<3xf32>, tensor<3xf32> combine(
// CHECK: graph.sort {{.*}} : tensor<3xf32>, tensor<3xf32> precedes
// CHECK-COUNT-1: graph.scatter
// CHECK-NOT: graph.scatter
func.func @coupled(%z: !matrix, %start: complex<f32>, %at: tensor<3xi32>) -> !row {
  %products = graph.reduce %z from %start over [1] : !matrix -> !row combine graph.mul
  %sorted = graph.sort %products along 0 : !row precedes(%a: complex<f32>, %b: complex<f32>) {
    %less = graph.compare lt, %a, %b : complex<f32>
    graph.yield %less : i1
  }
  %updates = graph.reshape %products to [3, 1] : !row -> tensor<3x1xcomplex<f32>>
  %scattered = graph.scatter %sorted at %at axes [0] with %updates : (!row, tensor<3xi32>, tensor<3x1xcomplex<f32>>) -> !row combine graph.max
  return %scattered : !row
}

// CHECK-LABEL: @running_product
// CHECK-NOT: graph.reduce_window
// CHECK: scan.scan
func.func @running_product(%z: tensor<16xcomplex<f64>>) -> tensor<16xcomplex<f64>> {
  %one = graph.constant (1.0,0.0) : complex<f64>
  %padded = graph.pad %z with %one low [15] high [0] interior [0] : tensor<16xcomplex<f64>> -> tensor<31xcomplex<f64>>
  %totals = graph.reduce_window %padded from %one window [16] strides [1] dilations [1] : tensor<31xcomplex<f64>> -> tensor<16xcomplex<f64>> combine graph.mul
  return %totals : tensor<16xcomplex<f64>>
}
