// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// Traces go if they are unused or repeated, or if they can be had without the loop.

// CHECK-LABEL: @needless
// CHECK: scan.scan %{{.*}} to 4
// CHECK-NEXT: state({{[^,]*}})
// CHECK-NEXT: trace(tensor<4x2xf32>) {
// CHECK-DAG: graph.broadcast
// CHECK-DAG: graph.reverse
func.func @needless(%xs: tensor<6x2xf32>, %a: tensor<2xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>) {
  %r:6 = scan.scan %t to 4 sequence(%x = %xs taps [1] : tensor<6x2xf32>) state(%s = %a : tensor<2xf32>)
      trace(tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, backward tensor<4x2xf32>) {
    %y = graph.sin %s : tensor<2xf32>
    scan.next %y : tensor<2xf32> emit %s, %y, %y, %a, %x : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
  }
  return %r#2, %r#3, %r#4, %r#5 : tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>
}

// CHECK-LABEL: @unknown_length
// CHECK: trace(tensor<?x2xf32>)
func.func @unknown_length(%a: tensor<2xf32>, %done: i1) -> tensor<?x2xf32> {
  %r = scan.scan %t to 4 trace(tensor<?x2xf32>) {
    scan.next emit %a : tensor<2xf32> until %done
  }
  return %r : tensor<?x2xf32>
}
