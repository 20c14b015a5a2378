// RUN: terrace-opt %s --unroll-scans | FileCheck %s
// RUN: %check-pass %s --unroll-scans

// A few steps inside another loop are unrolled if they write to a state that could then stay in registers.

// CHECK-LABEL: @small_state
// CHECK-NOT: scan.scan
// CHECK-COUNT-3: graph.tanh
func.func @small_state(%start: tensor<4x3xf32>) -> tensor<4x3xf32> {
  %last = scan.for %step = 0 to 3 state(%outer = %start : tensor<4x3xf32>) {
    %r = scan.scan %t to 3 state(%k = %outer : tensor<4x3xf32>) {
      %row = graph.slice %k[%t, 0] sizes [1, 3] strides [1, 1] : tensor<4x3xf32> -> tensor<1x3xf32>
      %y = graph.tanh %row : tensor<1x3xf32>
      %next = graph.update %k[%t + 1, 0] strides [1, 1] with %y : tensor<1x3xf32> into tensor<4x3xf32>
      scan.next %next : tensor<4x3xf32>
    }
    scan.yield %r : tensor<4x3xf32>
  }
  return %last : tensor<4x3xf32>
}

// CHECK-LABEL: @large_state
// CHECK: scan.scan
func.func @large_state(%start: tensor<4x100xf32>) -> tensor<4x100xf32> {
  %last = scan.for %step = 0 to 3 state(%outer = %start : tensor<4x100xf32>) {
    %r = scan.scan %t to 3 state(%k = %outer : tensor<4x100xf32>) {
      %row = graph.slice %k[%t, 0] sizes [1, 100] strides [1, 1] : tensor<4x100xf32> -> tensor<1x100xf32>
      %y = graph.tanh %row : tensor<1x100xf32>
      %next = graph.update %k[%t + 1, 0] strides [1, 1] with %y : tensor<1x100xf32> into tensor<4x100xf32>
      scan.next %next : tensor<4x100xf32>
    }
    scan.yield %r : tensor<4x100xf32>
  }
  return %last : tensor<4x100xf32>
}
