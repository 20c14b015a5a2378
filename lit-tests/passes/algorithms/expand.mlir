// RUN: terrace-opt %s --expand-algorithms | FileCheck %s
// RUN: %check-pass %s --expand-algorithms
// RUN: %check-pass %s --pass-pipeline='expand-algorithms{max-work=0}' --check-dynamic-size 9

// CHECK-LABEL: @small
// CHECK-NOT: scan.for
// CHECK-COUNT-3: graph.sqrt {{.*}} : f64
// CHECK-NOT: scan.for
// CHECK: return
func.func @small(%x: tensor<3x6xf64>, %b: tensor<3x2xf64>) -> (tensor<3x3xf64>, tensor<3x2xf64>) {
  %a = graph.contract %x, %x batch [] x [] over [1] x [1] : (tensor<3x6xf64>, tensor<3x6xf64>) -> tensor<3x3xf64>
  %l = graph.cholesky %a : tensor<3x3xf64>
  %y = graph.triangular_solve %l, %b transposed : tensor<3x3xf64>, tensor<3x2xf64>
  return %l, %y : tensor<3x3xf64>, tensor<3x2xf64>
}

// CHECK-LABEL: @batch_of_small
// CHECK: graph.convert {{.*}} to tensor<?x2x3x2xf32>
// CHECK: structured.generate (%{{.*}} < %{{.*}}, %{{.*}} < 2)
// CHECK-NOT: scan.for
// CHECK: return
func.func @batch_of_small(%a: tensor<?x2x3x2xbf16>) -> (tensor<?x2x3x2xbf16>, tensor<?x2x2xi64>, tensor<?x2x3xi64>) {
  %r:3 = graph.lu %a : tensor<?x2x3x2xbf16>
  return %r#0, %r#1, %r#2 : tensor<?x2x3x2xbf16>, tensor<?x2x2xi64>, tensor<?x2x3xi64>
}

// CHECK-LABEL: @many_columns
// CHECK: structured.generate (%{{.*}} < 2, %{{.*}} < %{{.*}})
// CHECK-NOT: scan.for
// CHECK: return
func.func @many_columns(%a: tensor<2x3x3xf32>, %b: tensor<2x3x?xf32>) -> tensor<2x3x?xf32> {
  %x = graph.triangular_solve %a, %b unit_diagonal : tensor<2x3x3xf32>, tensor<2x3x?xf32>
  return %x : tensor<2x3x?xf32>
}

// CHECK-LABEL: @dynamic
// CHECK-COUNT-2: scan.for
func.func @dynamic(%a: tensor<2x?x?xf32>, %b: tensor<2x?x3xf32>) -> (tensor<2x?x3xf32>, tensor<2x?xi64>, tensor<2x?xi64>) {
  %r:3 = graph.lu %a : tensor<2x?x?xf32>
  %x = graph.triangular_solve %r#0, %b upper : tensor<2x?x?xf32>, tensor<2x?x3xf32>
  return %x, %r#1, %r#2 : tensor<2x?x3xf32>, tensor<2x?xi64>, tensor<2x?xi64>
}

// CHECK-LABEL: @short_sort
// CHECK-NOT: scan.for
// CHECK: return
func.func @short_sort(%k: tensor<2x5x3xi32>, %v: tensor<2x5x3xf32>) -> tensor<2x5x3xf32> {
  %r:2 = graph.sort %k, %v along 1 : tensor<2x5x3xi32>, tensor<2x5x3xf32> precedes(%a: i32, %x: f32, %b: i32, %y: f32) {
    %less = graph.compare lt, %a, %b : i32
    graph.yield %less : i1
  }
  return %r#1 : tensor<2x5x3xf32>
}

// CHECK-LABEL: @long_sort
// CHECK: scan.for %{{.*}} = 0 to 6
func.func @long_sort(%k: tensor<2x37xi32>, %v: tensor<2x37xf32>) -> tensor<2x37xf32> {
  %r:2 = graph.sort %k, %v along 1 : tensor<2x37xi32>, tensor<2x37xf32> precedes(%a: i32, %x: f32, %b: i32, %y: f32) {
    %greater = graph.compare gt, %a, %b : i32
    graph.yield %greater : i1
  }
  return %r#1 : tensor<2x37xf32>
}
