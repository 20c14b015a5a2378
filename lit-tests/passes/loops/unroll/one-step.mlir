// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize --check-failures=keep
// RUN: %check-pass %s --canonicalize --check-failures=keep --check-dynamic-size 0

// CHECK-LABEL: @any_size
// CHECK-NOT: scan.scan
func.func @any_size(%xs: tensor<1x512xf32>, %s: tensor<512xf32>) -> (tensor<512xf32>, tensor<1x512xf32>) {
  %last, %ys = scan.scan %t to 1 sequence(%x = %xs : tensor<1x512xf32>)
      state(%p = %s : tensor<512xf32>) trace(tensor<1x512xf32>) {
    %q = graph.add %p, %x : tensor<512xf32>
    scan.next %q : tensor<512xf32> emit %q : tensor<512xf32>
  }
  return %last, %ys : tensor<512xf32>, tensor<1x512xf32>
}

// CHECK-LABEL: @may_stop
// CHECK-NOT: scan.scan
func.func @may_stop(%s: tensor<f32>, %done: i1) -> tensor<?xf32> {
  %last, %ys = scan.scan %t to 1 state(%x = %s : tensor<f32>) trace(tensor<?xf32>) {
    %y = graph.neg %x : tensor<f32>
    scan.next %y : tensor<f32> emit %y : tensor<f32> until %done
  }
  return %ys : tensor<?xf32>
}

// The scan is what finds a sequence too short, even one that it does not read.
// CHECK-LABEL: @may_be_empty
// CHECK: scan.scan
// CHECK-NOT: scan.scan
func.func @may_be_empty(%xs: tensor<?xf32>, %s: f32) -> f32 {
  %a = scan.scan %t to 1 sequence(%unused = %xs : tensor<?xf32>) state(%x = %s : f32) {
    %y = graph.neg %x : f32
    scan.next %y : f32
  }
  return %a : f32
}

// CHECK-LABEL: @may_change_shape
// CHECK: scan.scan
// CHECK-NOT: scan.scan
func.func @may_change_shape(%s: tensor<?xf32>) -> tensor<?xf32> {
  %a = scan.scan %t to 1 state(%x = %s : tensor<?xf32>) {
    %y = graph.concatenate %x, %x along 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scan.next %y : tensor<?xf32>
  }
  return %a : tensor<?xf32>
}
