// RUN: terrace-opt %s --shorten-traces | FileCheck %s
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 0
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 1
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 2
// RUN: %check-pass %s --shorten-traces --check-dynamic-size 3
// RUN: %check-pass %s --shorten-traces --check-dynamic-size 40

// CHECK-LABEL: @leading
// CHECK: scan.scan %{{.*}} to 3
func.func @leading(%xs: tensor<9xf32>, %s: tensor<f32>) -> tensor<2xf32> {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.slice %ys[1] sizes [2] strides [1] : tensor<9xf32> -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @backward
// CHECK: scan.scan %{{.*}} to 2
func.func @backward(%xs: tensor<9xf32>, %s: tensor<f32>) -> f32 {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(backward tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[7] : tensor<9xf32>
  return %r : f32
}

// CHECK-LABEL: @dynamic
// CHECK: %[[STEPS:.*]] = graph.min
// CHECK-NEXT: to %[[STEPS]]
func.func @dynamic(%xs: tensor<?xf32>, %s: tensor<f32>) -> (f32, index) {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %rows = graph.dim %ys, 0 : tensor<?xf32>
  %r = graph.extract %ys[2] : tensor<?xf32>
  return %r, %rows : f32, index
}

// CHECK-LABEL: @final_state_is_used
// CHECK: to 9
func.func @final_state_is_used(%xs: tensor<9xf32>, %s: tensor<f32>) -> (f32, tensor<f32>) {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[1] : tensor<9xf32>
  return %r, %last : f32, tensor<f32>
}
