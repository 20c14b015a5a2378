// RUN: terrace-opt %s --lower-scans | FileCheck %s
// RUN: %check-pass %s --lower-scans

// A short history is a shift register of states, and a long one is a ring of rows.

// CHECK-LABEL: @register
// CHECK: scan.for {{.*}} state({{.*}} : tensor<2xf32>, {{.*}} : tensor<2xf32>, {{.*}} : tensor<2xf32>, {{.*}} : tensor<7x2xf32>)
// CHECK: graph.concatenate
func.func @register(%start: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<7x2xf32>) {
  %r:2 = scan.scan %t to 7 state(%last, %old = %start taps [-1, -3] : tensor<3x2xf32>) trace(tensor<7x2xf32>) {
    %y = graph.sub %last, %old : tensor<2xf32>
    scan.next %y : tensor<2xf32> emit %y : tensor<2xf32>
  }
  return %r#0, %r#1 : tensor<3x2xf32>, tensor<7x2xf32>
}

// CHECK-LABEL: @ring
// CHECK: scan.for {{.*}} state({{[^,]*}} : tensor<20x2xf32>, {{[^,]*}} : tensor<47x2xf32>)
// CHECK: graph.rem
func.func @ring(%start: tensor<20x2xf32>) -> (tensor<20x2xf32>, tensor<47x2xf32>) {
  %r:2 = scan.scan %t to 47 state(%last, %old = %start taps [-1, -20] : tensor<20x2xf32>) trace(tensor<47x2xf32>) {
    %y = graph.sub %last, %old : tensor<2xf32>
    scan.next %y : tensor<2xf32> emit %y : tensor<2xf32>
  }
  return %r#0, %r#1 : tensor<20x2xf32>, tensor<47x2xf32>
}
