// RUN: terrace-opt %s --fuse --bufferize | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize

// Fused into the negation, the gather would read the table after the insertion, which would have to copy it.
// CHECK: scan.for
// CHECK-NOT: memref<9xf32> to
// CHECK: return
func.func @main(%start: tensor<9xf32>, %rows: tensor<2xi32>, %none: tensor<2x1xf32>, %x: f32) -> tensor<2x1xf32> {
  %last:2 = scan.for %i = 0 to 9 state(%table = %start : tensor<9xf32>, %unused = %none : tensor<2x1xf32>) {
    %found = graph.gather %table at %rows axes [0] sizes [1] : tensor<9xf32>, tensor<2xi32> -> tensor<2x1xf32>
    %next = graph.insert %table[%i] with %x : tensor<9xf32>
    %negated = graph.neg %found : tensor<2x1xf32>
    scan.yield %next, %negated : tensor<9xf32>, tensor<2x1xf32>
  }
  return %last#1 : tensor<2x1xf32>
}
