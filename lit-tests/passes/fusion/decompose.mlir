// RUN: terrace-opt %s --decompose | FileCheck %s
// RUN: %check-pass %s --decompose

// CHECK-LABEL: @borders
// CHECK: structured.empty [6, 7]
// CHECK: graph.update {{.*}}[1, 0] {{.*}} tensor<3x4xf32> into
// CHECK: graph.update {{.*}}[0, 0] {{.*}} tensor<1x7xf32> into
// CHECK: graph.update {{.*}}[4, 0] {{.*}} tensor<2x7xf32> into
// CHECK: graph.update {{.*}}[1, 4] {{.*}} tensor<3x3xf32> into
func.func @borders(%x: tensor<3x4xf32>, %fill: f32) -> tensor<6x7xf32> {
  %y = graph.pad %x with %fill low [1, 0] high [2, 3] interior [0, 0] : tensor<3x4xf32> -> tensor<6x7xf32>
  return %y : tensor<6x7xf32>
}

// CHECK-LABEL: @gaps
// CHECK: graph.broadcast
// CHECK: graph.update {{.*}}[1] strides [3]
func.func @gaps(%x: tensor<?xf32>, %fill: f32) -> tensor<?xf32> {
  %y = graph.pad %x with %fill low [1] high [1] interior [2] : tensor<?xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @concatenate
// CHECK: graph.update {{.*}}[0, 0]
// CHECK: graph.update {{.*}}[0, 3]
func.func @concatenate(%a: tensor<2x3xi8>, %b: tensor<2x?xi8>) -> tensor<2x?xi8> {
  %y = graph.concatenate %a, %b along 1 : (tensor<2x3xi8>, tensor<2x?xi8>) -> tensor<2x?xi8>
  return %y : tensor<2x?xi8>
}

// Windows that stick out at either end, or miss altogether, are cut short.
// CHECK-LABEL: @scatter
// CHECK: scan.for
// CHECK: scan.for
// CHECK: graph.insert
func.func @scatter(%x: tensor<5xf32>, %updates: tensor<5x2xf32>) -> tensor<5xf32> {
  %at = graph.constant dense<[-1, 4, 1, 9223372036854775807, -9223372036854775808]> : tensor<5xi64>
  %y = graph.scatter %x at %at axes [0] with %updates
      : (tensor<5xf32>, tensor<5xi64>, tensor<5x2xf32>) -> tensor<5xf32> combine graph.add
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @products
// CHECK: graph.contract {{.*}} -> tensor<f32>
// CHECK: graph.convert {{.*}} to tensor<f16>
// CHECK-NOT: graph.convert
// CHECK: graph.contract {{.*}} -> tensor<f64>
func.func @products(%h: tensor<40xf16>, %d: tensor<40xf64>) -> (tensor<f16>, tensor<f64>) {
  %0 = graph.contract %h, %h batch [] x [] over [0] x [0] : (tensor<40xf16>, tensor<40xf16>) -> tensor<f16>
  %1 = graph.contract %d, %d batch [] x [] over [0] x [0] : (tensor<40xf64>, tensor<40xf64>) -> tensor<f64>
  return %0, %1 : tensor<f16>, tensor<f64>
}

// An offset builds on an earlier one, so the code grows with the number of inputs and not with its square.
// CHECK-LABEL: @many_dynamic_inputs
// CHECK: structured.empty [%{{[0-9]+}} + %{{[0-9]+}}]
func.func @many_dynamic_inputs(%a: tensor<?xf32>, %b: tensor<?xf32>, %c: tensor<?xf32>, %d: tensor<?xf32>, %e: tensor<?xf32>) -> tensor<?xf32> {
  %joined = graph.concatenate %a, %b, %c, %d, %e, %a along 0
      : (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %joined : tensor<?xf32>
}
