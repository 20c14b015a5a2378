// RUN: terrace-opt %s --shorten-traces | FileCheck %s
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 0
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 1
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 2
// RUN: %check-pass %s --shorten-traces --check-dynamic-size 3
// RUN: %check-pass %s --shorten-traces --check-dynamic-size 40

// A trace that is too short for a read, or empty, must give an error still.

// CHECK-LABEL: @last_row
// CHECK-NOT: trace(
func.func @last_row(%xs: tensor<?xf32>, %s: tensor<f32>) -> f32 {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[%n - 1] : tensor<?xf32>
  return %r : f32
}

// CHECK-LABEL: @by_its_own_size
// CHECK: taps [-3]
// CHECK-NOT: trace(
func.func @by_its_own_size(%xs: tensor<?xf32>, %s: tensor<f32>) -> (tensor<2xf32>, index) {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %rows = graph.dim %ys, 0 : tensor<?xf32>
  %r = graph.slice %ys[%rows - 3] sizes [2] strides [1] : tensor<?xf32> -> tensor<2xf32>
  return %r, %rows : tensor<2xf32>, index
}

// CHECK-LABEL: @clamped
// CHECK: taps [-3]
// CHECK-NOT: trace(
func.func @clamped(%xs: tensor<?xf32>, %s: tensor<f32>) -> tensor<1xf32> {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.slice %ys[%n - 3] clamped sizes [1] strides [1] : tensor<?xf32> -> tensor<1xf32>
  return %r : tensor<1xf32>
}

// CHECK-LABEL: @backward
// CHECK: taps [-2]
// CHECK-NOT: trace(
func.func @backward(%xs: tensor<?xf32>, %s: tensor<f32>) -> f32 {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(backward tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[1] : tensor<?xf32>
  return %r : f32
}

// CHECK-LABEL: @flattened
// CHECK: taps [-2]
// CHECK-NOT: trace(
func.func @flattened(%xs: tensor<?x2xf32>, %s: tensor<2xf32>) -> f32 {
  %n = graph.dim %xs, 0 : tensor<?x2xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?x2xf32>)
      state(%p = %s : tensor<2xf32>) trace(tensor<?x2xf32>) {
    %q = graph.add %p, %x : tensor<2xf32>
    scan.next %q : tensor<2xf32> emit %q : tensor<2xf32>
  }
  %flat = graph.reshape %ys to [%n * 2] : tensor<?x2xf32> -> tensor<?xf32>
  %r = graph.extract %flat[%n * 2 - 3] : tensor<?xf32>
  return %r : f32
}

// CHECK-LABEL: @another_length
// CHECK: trace(
func.func @another_length(%xs: tensor<?xf32>, %s: tensor<f32>, %other: tensor<?xf32>) -> f32 {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %m = graph.dim %other, 0 : tensor<?xf32>
  %r = graph.extract %ys[%m - 1] : tensor<?xf32>
  return %r : f32
}

// CHECK-LABEL: @dynamic_rows
// CHECK-NOT: trace(
func.func @dynamic_rows(%s: tensor<?xf32>) -> (f32, f32) {
  %n = graph.dim %s, 0 : tensor<?xf32>
  %last, %ps, %qs = scan.scan %t to %n state(%p = %s : tensor<?xf32>)
      trace(tensor<?x?xf32> sizes(%n), tensor<?x?xf32> sizes(%n)) {
    %q = graph.sin %p : tensor<?xf32>
    scan.next %q : tensor<?xf32> emit %p, %q : tensor<?xf32>, tensor<?xf32>
  }
  %a = graph.extract %ps[%n - 1, 0] : tensor<?x?xf32>
  %b = graph.extract %qs[%n - 2, 1] : tensor<?x?xf32>
  return %a, %b : f32, f32
}
