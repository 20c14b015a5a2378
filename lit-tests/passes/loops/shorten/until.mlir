// RUN: terrace-opt %s --shorten-traces | FileCheck %s
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-trials 8
// RUN: %check-pass %s --shorten-traces --check-failures=keep --check-dynamic-size 0

// CHECK-LABEL: @last_rows
// CHECK: taps [-2]
// CHECK-NOT: trace(
func.func @last_rows(%xs: tensor<?xf32>, %s: tensor<f32>, %done: i1) -> (f32, index) {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32> until %done
  }
  %rows = graph.dim %ys, 0 : tensor<?xf32>
  %r = graph.extract %ys[%rows - 2] : tensor<?xf32>
  return %r, %rows : f32, index
}

// CHECK-LABEL: @bound_is_not_the_length
// CHECK: trace(
func.func @bound_is_not_the_length(%xs: tensor<?xf32>, %s: tensor<f32>, %done: i1) -> f32 {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32> until %done
  }
  %r = graph.extract %ys[%n - 1] : tensor<?xf32>
  return %r : f32
}

// CHECK-LABEL: @first_rows
// CHECK: %[[STEPS:.*]] = graph.min
// CHECK-NEXT: to %[[STEPS]]
func.func @first_rows(%xs: tensor<?xf32>, %s: tensor<f32>, %done: i1) -> f32 {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32> until %done
  }
  %r = graph.extract %ys[1] : tensor<?xf32>
  return %r : f32
}

// CHECK-LABEL: @length_is_used
// CHECK-NOT: graph.min
func.func @length_is_used(%xs: tensor<?xf32>, %s: tensor<f32>, %done: i1) -> (f32, index) {
  %n = graph.dim %xs, 0 : tensor<?xf32>
  %last, %ys = scan.scan %t to %n sequence(%x = %xs : tensor<?xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<?xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32> until %done
  }
  %rows = graph.dim %ys, 0 : tensor<?xf32>
  %r = graph.extract %ys[1] : tensor<?xf32>
  return %r, %rows : f32, index
}
