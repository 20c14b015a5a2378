// RUN: terrace-opt %s --set-target='vector-bytes=64' --scalarize='prefer-vectors=true' | FileCheck %s

// Tensors of four elements become scalars, unless a loop has so much work on them that vectors are better.

// CHECK-LABEL: @light
// CHECK: graph.exp {{.*}} : f64
func.func @light(%start: tensor<4xf64>) -> tensor<4xf64> {
  %last = scan.for %i = 0 to 5 state(%x0 = %start : tensor<4xf64>) {
    %x1 = graph.exp %x0 : tensor<4xf64>
    %x2 = graph.log %x1 : tensor<4xf64>
    scan.yield %x2 : tensor<4xf64>
  }
  return %last : tensor<4xf64>
}

// CHECK-LABEL: @crowded
// CHECK-NOT: graph.exp {{.*}} : f64
// CHECK: graph.exp {{.*}} : tensor<4xf64>
func.func @crowded(%start: tensor<4xf64>) -> tensor<4xf64> {
  %last = scan.for %i = 0 to 5 state(%x0 = %start : tensor<4xf64>) {
    %x1 = graph.exp %x0 : tensor<4xf64>
    %x2 = graph.log %x1 : tensor<4xf64>
    %x3 = graph.exp %x2 : tensor<4xf64>
    %x4 = graph.log %x3 : tensor<4xf64>
    %x5 = graph.exp %x4 : tensor<4xf64>
    %x6 = graph.log %x5 : tensor<4xf64>
    %x7 = graph.exp %x6 : tensor<4xf64>
    %x8 = graph.log %x7 : tensor<4xf64>
    %x9 = graph.exp %x8 : tensor<4xf64>
    %x10 = graph.log %x9 : tensor<4xf64>
    %x11 = graph.exp %x10 : tensor<4xf64>
    %x12 = graph.log %x11 : tensor<4xf64>
    %x13 = graph.exp %x12 : tensor<4xf64>
    %x14 = graph.log %x13 : tensor<4xf64>
    %x15 = graph.exp %x14 : tensor<4xf64>
    %x16 = graph.log %x15 : tensor<4xf64>
    %x17 = graph.exp %x16 : tensor<4xf64>
    %x18 = graph.log %x17 : tensor<4xf64>
    %x19 = graph.exp %x18 : tensor<4xf64>
    %x20 = graph.log %x19 : tensor<4xf64>
    %x21 = graph.exp %x20 : tensor<4xf64>
    %x22 = graph.log %x21 : tensor<4xf64>
    scan.yield %x22 : tensor<4xf64>
  }
  return %last : tensor<4xf64>
}
