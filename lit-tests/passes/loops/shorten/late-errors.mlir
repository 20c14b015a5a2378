// RUN: terrace-opt %s --shorten-traces | FileCheck %s
// RUN: %check-pass %s --shorten-traces --check-failures=keep

// Steps whose rows nobody reads still run if they may fail.

// CHECK-LABEL: @assertion
// CHECK: to 9
func.func @assertion(%s: tensor<f32>) -> f32 {
  %five = graph.constant 5 : index
  %last, %ys = scan.scan %t to 9 state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %is_early = graph.compare lt, %t, %five : index
    scan.assert %is_early, "too late"
    %q = graph.sin %p : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[0] : tensor<9xf32>
  return %r : f32
}

// CHECK-LABEL: @index
// CHECK: to 9
func.func @index(%s: tensor<f32>, %xs: tensor<5xf32>) -> f32 {
  %last, %ys = scan.scan %t to 9 state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %e = graph.extract %xs[%t] : tensor<5xf32>
    %q = graph.from_elements %e : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[0] : tensor<9xf32>
  return %r : f32
}

// CHECK-LABEL: @short_sequence
// CHECK: to 9
func.func @short_sequence(%s: tensor<f32>, %xs: tensor<?xf32>) -> f32 {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<?xf32>) state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[0] : tensor<9xf32>
  return %r : f32
}
