// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp

func.func @main() {
  %x = stablehlo.constant dense<[[100, 120, 90], [4, 6, 5]]> : tensor<2x3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  // CHECK: graph.reduce {{.*}} over [0, 1] : tensor<2x3xi8> -> tensor<i8> combine graph.max
  %greatest = stablehlo.reduce(%x init: %zero) applies stablehlo.maximum across dimensions = [1, 0] : (tensor<2x3xi8>, tensor<i8>) -> tensor<i8>

  // The region is wider than the input, and uses an outer value.
  %weight = stablehlo.convert %greatest : (tensor<i8>) -> tensor<i32>
  // CHECK: graph.extract
  // CHECK-NEXT: %[[WEIGHT:.*]] = graph.extract %{{.*}}[] : tensor<i32>
  // CHECK-NEXT: graph.reduce {{.*}} combine(%{{.*}}: i32, %[[NEW:.*]]: i32) {
  // CHECK-NEXT: graph.mul %[[NEW]], %[[WEIGHT]] : i32
  %weighted = stablehlo.reduce(%x init: %zero) across dimensions = [1] : (tensor<2x3xi8>, tensor<i8>) -> tensor<2xi32>
    reducer(%sum: tensor<i32>, %new: tensor<i32>) {
    %term = stablehlo.multiply %new, %weight : tensor<i32>
    %next = stablehlo.add %sum, %term : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  check.expect_eq_const %weighted, dense<[37200, 1800]> : tensor<2xi32>

  // The windows slide over 0 4 0 6 0 5.
  %row = stablehlo.constant dense<[4, 6, 5]> : tensor<3xi8>
  %sums = "stablehlo.reduce_window"(%row, %zero) ({
  ^bb0(%a: tensor<i8>, %b: tensor<i8>):
    %c = stablehlo.add %a, %b : tensor<i8>
    stablehlo.return %c : tensor<i8>
  }) {window_dimensions = array<i64: 3>, base_dilations = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>}
    : (tensor<3xi8>, tensor<i8>) -> tensor<4xi8>
  check.expect_eq_const %sums, dense<[4, 10, 6, 11]> : tensor<4xi8>

  // Padding is never selected, though it would be the least.
  %spread = "stablehlo.select_and_scatter"(%row, %sums, %zero) ({
  ^bb0(%a: tensor<i8>, %b: tensor<i8>):
    %c = stablehlo.compare LE, %a, %b : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }, {
  ^bb0(%a: tensor<i8>, %b: tensor<i8>):
    %c = stablehlo.add %a, %b : tensor<i8>
    stablehlo.return %c : tensor<i8>
  }) {window_dimensions = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>}
    : (tensor<3xi8>, tensor<4xi8>, tensor<i8>) -> tensor<3xi8>
  check.expect_eq_const %spread, dense<[14, 0, 17]> : tensor<3xi8>

  // CHECK: graph.sub {{.*}} : tensor<3xi8>
  %mapped = "stablehlo.map"(%row) ({
  ^bb0(%a: tensor<i8>):
    %c = stablehlo.subtract %greatest, %a : tensor<i8>
    stablehlo.return %c : tensor<i8>
  }) {dimensions = array<i64: 0>} : (tensor<3xi8>) -> tensor<3xi8>
  check.expect_eq_const %mapped, dense<[116, 114, 115]> : tensor<3xi8>
  return
}
