// RUN: terrace-opt %s --assign-layouts | FileCheck %s
// RUN: %check-pass %s --assign-layouts

// One conversion of the argument is cheaper than one for each result.
// CHECK-LABEL: @shared
// CHECK: %[[T:.*]] = graph.transpose %arg0
// CHECK: graph.neg %[[T]]
// CHECK: graph.abs %[[T]]
// CHECK-NOT: graph.transpose
func.func @shared(%x: tensor<8x9xf32>) -> (tensor<9x8xf32>, tensor<9x8xf32>) {
  %negated = graph.neg %x : tensor<8x9xf32>
  %size = graph.abs %x : tensor<8x9xf32>
  %a = graph.transpose %negated dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  %b = graph.transpose %size dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  return %a, %b : tensor<9x8xf32>, tensor<9x8xf32>
}

// CHECK-LABEL: @shared_with_a_branch
// CHECK: graph.transpose %arg0
// CHECK-NEXT: scan.if
// CHECK-NOT: graph.transpose
func.func @shared_with_a_branch(%x: tensor<8x9xf32>, %y: tensor<72xf32>, %c: i1) -> (tensor<72xf32>, tensor<9x8xf32>) {
  %chosen = scan.if %c -> tensor<72xf32> {
    %inner = graph.transpose %x dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
    %flat = graph.reshape %inner to [72] : tensor<9x8xf32> -> tensor<72xf32>
    scan.yield %flat : tensor<72xf32>
  } else {
    scan.yield %y : tensor<72xf32>
  }
  %outer = graph.transpose %x dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  return %chosen, %outer : tensor<72xf32>, tensor<9x8xf32>
}

// The conversion goes where the tensor is smallest.
// CHECK-LABEL: @after_a_slice
// CHECK-NOT: graph.transpose
// CHECK: graph.slice %arg0
// CHECK: graph.transpose {{.*}} : tensor<9x10xf32> -> tensor<10x9xf32>
// CHECK-NOT: graph.transpose
func.func @after_a_slice(%x: tensor<30x40xf32>) -> tensor<10x9xf32> {
  %t = graph.transpose %x dims [1, 0] : tensor<30x40xf32> -> tensor<40x30xf32>
  %y = graph.slice %t[1, 2] sizes [10, 9] strides [1, 1] : tensor<40x30xf32> -> tensor<10x9xf32>
  return %y : tensor<10x9xf32>
}

// Weights are stored as the kernel wants them: depth by columns.
// CHECK-LABEL: @weights
// CHECK-NOT: graph.transpose
// CHECK: graph.constant dense<{{\[\[}}1, 1, 1, 1, 1, 1, 1, 1, 9], [2, 2,{{.*}} : tensor<8x9xi32>
// CHECK: graph.contract %arg0, {{.*}} over [1] x [0]
// CHECK-NOT: graph.transpose
func.func @weights(%x: tensor<20x8xi32>) -> tensor<20x9xi32> {
  %w = graph.constant dense<[[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 8],
                             [1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 8],
                             [1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 8], [9, 8, 7, 6, 5, 4, 3, 2]]> : tensor<9x8xi32>
  %y = graph.contract %x, %w batch [] x [] over [1] x [1] : (tensor<20x8xi32>, tensor<9x8xi32>) -> tensor<20x9xi32>
  return %y : tensor<20x9xi32>
}

// In the argument's layout the terms would be added in another order.
// CHECK-LABEL: @order_of_terms
// CHECK: %[[T:.*]] = graph.transpose %arg0
// CHECK: graph.reduce %[[T]]
// CHECK: graph.reduce_window %[[T]]
// CHECK-NOT: graph.transpose
func.func @order_of_terms(%x: tensor<8x9xf32>, %zero: f32) -> (tensor<f32>, tensor<3x3xf32>) {
  %t = graph.transpose %x dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  %sum = graph.reduce %t from %zero over [0, 1] : tensor<9x8xf32> -> tensor<f32> combine graph.add
  %sums = graph.reduce_window %t from %zero window [7, 6] strides [1, 1] dilations [1, 1]
      : tensor<9x8xf32> -> tensor<3x3xf32> combine graph.add
  return %sum, %sums : tensor<f32>, tensor<3x3xf32>
}

// CHECK-LABEL: @fits_in_registers
// CHECK-COUNT-2: graph.transpose
// CHECK-NOT: graph.transpose
func.func @fits_in_registers(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %t = graph.transpose %x dims [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
  %y = graph.neg %t : tensor<3x2xf32>
  %back = graph.transpose %y dims [1, 0] : tensor<3x2xf32> -> tensor<2x3xf32>
  return %back : tensor<2x3xf32>
}
