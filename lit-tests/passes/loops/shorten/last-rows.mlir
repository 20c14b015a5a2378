// RUN: terrace-opt %s --shorten-traces | FileCheck %s
// RUN: %check-pass %s --shorten-traces

// CHECK-LABEL: @last_row_is_the_state
// CHECK: state(
// CHECK-NOT: state(
// CHECK-NOT: trace(
func.func @last_row_is_the_state(%xs: tensor<9xf32>, %s: tensor<f32>) -> f32 {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.extract %ys[8] : tensor<9xf32>
  return %r : f32
}

// CHECK-LABEL: @last_row_of_another_value
// CHECK-COUNT-2: state(
// CHECK-NOT: trace(
func.func @last_row_of_another_value(%xs: tensor<9xf32>, %s: tensor<f32>) -> f32 {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %p : tensor<f32>
  }
  %r = graph.extract %ys[8] : tensor<9xf32>
  return %r : f32
}

// CHECK-LABEL: @several_reads
// CHECK: taps [-3]
// CHECK-NOT: trace(
func.func @several_reads(%xs: tensor<9x2xf32>, %s: tensor<2xf32>) -> (f32, tensor<2x2xf32>) {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9x2xf32>)
      state(%p = %s : tensor<2xf32>) trace(tensor<9x2xf32>) {
    %q = graph.add %p, %x : tensor<2xf32>
    scan.next %q : tensor<2xf32> emit %q : tensor<2xf32>
  }
  %a = graph.extract %ys[7, 1] : tensor<9x2xf32>
  %b = graph.slice %ys[6, 0] sizes [2, 2] strides [2, 1] : tensor<9x2xf32> -> tensor<2x2xf32>
  return %a, %b : f32, tensor<2x2xf32>
}

// CHECK-LABEL: @backward
// CHECK: taps [-2]
// CHECK-NOT: trace(
func.func @backward(%xs: tensor<9xf32>, %s: tensor<f32>) -> tensor<2xf32> {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(backward tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %r = graph.slice %ys[0] sizes [2] strides [1] : tensor<9xf32> -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @flattened
// CHECK: taps [-2]
// CHECK-NOT: trace(
func.func @flattened(%xs: tensor<9x2xf32>, %s: tensor<2xf32>) -> tensor<1x3xf32> {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9x2xf32>)
      state(%p = %s : tensor<2xf32>) trace(tensor<9x2xf32>) {
    %q = graph.add %p, %x : tensor<2xf32>
    scan.next %q : tensor<2xf32> emit %q : tensor<2xf32>
  }
  %flat = graph.reshape %ys to [1, 18] : tensor<9x2xf32> -> tensor<1x18xf32>
  %r = graph.slice %flat[0, 15] sizes [1, 3] strides [1, 1] : tensor<1x18xf32> -> tensor<1x3xf32>
  return %r : tensor<1x3xf32>
}

// CHECK-LABEL: @column
// CHECK-NOT: trace(
func.func @column(%xs: tensor<9x2xf32>, %s: tensor<2xf32>) -> f32 {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9x2xf32>)
      state(%p = %s : tensor<2xf32>) trace(tensor<9x2xf32>) {
    %q = graph.add %p, %x : tensor<2xf32>
    scan.next %q : tensor<2xf32> emit %q : tensor<2xf32>
  }
  %column = graph.slice %ys[0, 1] sizes [9, 1] strides [1, 1] : tensor<9x2xf32> -> tensor<9x1xf32>
  %flat = graph.reshape %column to [9] : tensor<9x1xf32> -> tensor<9xf32>
  %r = graph.extract %flat[8] : tensor<9xf32>
  return %r : f32
}

// They go into a ring, where a step writes one of them.
// CHECK-LABEL: @large_rows
// CHECK: taps [-17]
// CHECK-NOT: trace(
func.func @large_rows(%xs: tensor<80x32xf32>, %s: tensor<32xf32>) -> (f32, tensor<32xf32>) {
  %last, %ys = scan.scan %t to 80 sequence(%x = %xs : tensor<80x32xf32>)
      state(%p = %s : tensor<32xf32>) trace(tensor<80x32xf32>) {
    %q = graph.add %p, %x : tensor<32xf32>
    scan.next %q : tensor<32xf32> emit %q : tensor<32xf32>
  }
  %r = graph.extract %ys[77, 5] : tensor<80x32xf32>
  return %r, %last : f32, tensor<32xf32>
}

// CHECK-LABEL: @any_row
// CHECK: trace(tensor<9xf32>)
func.func @any_row(%xs: tensor<9xf32>, %s: tensor<f32>, %i: index) -> (f32, f32) {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %a = graph.extract %ys[8] : tensor<9xf32>
  %b = graph.extract %ys[%i] : tensor<9xf32>
  return %a, %b : f32, f32
}

// CHECK-LABEL: @whole
// CHECK: trace(tensor<9xf32>)
func.func @whole(%xs: tensor<9xf32>, %s: tensor<f32>) -> (f32, tensor<9xf32>) {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9xf32>)
      state(%p = %s : tensor<f32>) trace(tensor<9xf32>) {
    %q = graph.add %p, %x : tensor<f32>
    scan.next %q : tensor<f32> emit %q : tensor<f32>
  }
  %a = graph.extract %ys[8] : tensor<9xf32>
  return %a, %ys : f32, tensor<9xf32>
}

// CHECK-LABEL: @rows_are_mixed
// CHECK: trace(tensor<9x2xf32>)
func.func @rows_are_mixed(%xs: tensor<9x2xf32>, %s: tensor<2xf32>) -> f32 {
  %last, %ys = scan.scan %t to 9 sequence(%x = %xs : tensor<9x2xf32>)
      state(%p = %s : tensor<2xf32>) trace(tensor<9x2xf32>) {
    %q = graph.add %p, %x : tensor<2xf32>
    scan.next %q : tensor<2xf32> emit %q : tensor<2xf32>
  }
  %mixed = graph.reshape %ys to [6, 3] : tensor<9x2xf32> -> tensor<6x3xf32>
  %r = graph.extract %mixed[5, 0] : tensor<6x3xf32>
  return %r : f32
}
