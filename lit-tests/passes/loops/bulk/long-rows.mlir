// RUN: terrace-opt %s --hoist-sequence-work | FileCheck %s

// Elementwise work on long rows stays in the loop if its results would not stay in a cache.

// CHECK-LABEL: @long_rows
// CHECK: scan.scan
// CHECK: graph.exp
func.func @long_rows(%xs: tensor<1000x2048xf32>, %start: tensor<2048xf32>) -> tensor<2048xf32> {
  %r = scan.scan %t to 1000 sequence(%x = %xs : tensor<1000x2048xf32>) state(%h = %start : tensor<2048xf32>) {
    %e = graph.exp %x : tensor<2048xf32>
    %next = graph.mul %e, %h : tensor<2048xf32>
    scan.next %next : tensor<2048xf32>
  }
  return %r : tensor<2048xf32>
}

// CHECK-LABEL: @few_rows
// CHECK: graph.exp
// CHECK: scan.scan
func.func @few_rows(%xs: tensor<100x2048xf32>, %start: tensor<2048xf32>) -> tensor<2048xf32> {
  %r = scan.scan %t to 100 sequence(%x = %xs : tensor<100x2048xf32>) state(%h = %start : tensor<2048xf32>) {
    %e = graph.exp %x : tensor<2048xf32>
    %next = graph.mul %e, %h : tensor<2048xf32>
    scan.next %next : tensor<2048xf32>
  }
  return %r : tensor<2048xf32>
}

// CHECK-LABEL: @short_rows
// CHECK: graph.exp
// CHECK: scan.scan
func.func @short_rows(%xs: tensor<100000x16xf32>, %start: tensor<16xf32>) -> tensor<16xf32> {
  %r = scan.scan %t to 100000 sequence(%x = %xs : tensor<100000x16xf32>) state(%h = %start : tensor<16xf32>) {
    %e = graph.exp %x : tensor<16xf32>
    %next = graph.mul %e, %h : tensor<16xf32>
    scan.next %next : tensor<16xf32>
  }
  return %r : tensor<16xf32>
}
