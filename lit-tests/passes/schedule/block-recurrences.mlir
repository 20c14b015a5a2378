// DEFINE: %{passes} = --set-target=vector-bytes=64 --bufferize --block-recurrences=min-steps=2
// RUN: terrace-opt %s --split-input-file %{passes} | FileCheck %s
// RUN: terrace-opt %s --split-input-file --bufferize --block-recurrences=min-steps=2 | FileCheck %s --check-prefix NARROW
// RUN: %check-pass %s %{passes} --check-tolerance 1e-9 --check-dynamic-size 24

// Two lanes do not repay the prefix sum.
// NARROW-NOT: vector<

// The last eight steps stay plain, although they would fill a vector.
// CHECK-LABEL: @filter
// CHECK: scan.for {{.*}} = 0 to 32 step 8
// CHECK: scan.if
// CHECK: buffer.store
// CHECK: } else {
// CHECK-NEXT: scan.for {{.*}} = 0 to 8
// CHECK: scan.for {{.*}} = 32 to 40
func.func @filter(%xs: tensor<40xf64>, %a: f64, %start: f64) -> (f64, tensor<40xf64>) {
  %empty = structured.empty [40] : tensor<40xf64>
  %last:2 = scan.for %t = 0 to 40 state(%s = %start : f64, %ys = %empty : tensor<40xf64>) {
    %x = graph.extract %xs[%t] : tensor<40xf64>
    %next = graph.fma %a, %s, %x : f64
    %more = graph.insert %ys[%t] with %next : tensor<40xf64>
    scan.yield %next, %more : f64, tensor<40xf64>
  }
  return %last#0, %last#1 : f64, tensor<40xf64>
}

// -----

// It runs backward, with a coefficient for each step, and adds up a function of its state.
// CHECK-LABEL: @adjoint
// CHECK: vector.shuffle {{.*}} [7, 6, 5, 4, 3, 2, 1, 0]
// CHECK: graph.mul {{.*}} : vector<8xf64>
func.func @adjoint(%as: tensor<?xf64>, %start: f64) -> f64 {
  %n = graph.dim %as, 0 : tensor<?xf64>
  %last:2 = scan.for %t = 0 to %n state(%s = %start : f64, %total = %start : f64) {
    %a = graph.extract %as[%n - %t - 1] : tensor<?xf64>
    %next = graph.fma %a, %s, %start : f64
    %square = graph.mul %s, %s : f64
    %sum = graph.add %total, %square : f64
    scan.yield %next, %sum : f64, f64
  }
  return %last#1 : f64
}

// -----

// CHECK-LABEL: @second_order
// CHECK: step 16
func.func @second_order(%xs: tensor<50xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %minus_one = arith.constant -1.0 : f32
  %last:2 = scan.for %t = 0 to 50 state(%old = %zero : f32, %s = %zero : f32) {
    %x = graph.extract %xs[%t] : tensor<50xf32>
    %sign = graph.sign %x : f32
    %next = graph.fma %minus_one, %old, %sign : f32
    scan.yield %s, %next : f32, f32
  }
  return %last#1 : f32
}

// -----

// The eighth power of the coefficient is infinite. The state is 0 until the last steps, so the plain loop's result is finite.
// CHECK-LABEL: @overflowing_power
// CHECK: step 8
func.func @overflowing_power() -> f64 {
  %a = arith.constant 1.0e100 : f64
  %zero = arith.constant 0.0 : f64
  %xs = graph.constant dense<[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]> : tensor<10xf64>
  %last = scan.for %t = 0 to 10 state(%s = %zero : f64) {
    %x = graph.extract %xs[%t] : tensor<10xf64>
    %next = graph.fma %a, %s, %x : f64
    scan.yield %next : f64
  }
  return %last : f64
}

// -----

// CHECK-LABEL: @not_linear
// CHECK-NOT: vector<
func.func @not_linear(%xs: tensor<40xf64>, %start: f64) -> f64 {
  %last = scan.for %t = 0 to 40 state(%s = %start : f64) {
    %x = graph.extract %xs[%t] : tensor<40xf64>
    %next = graph.fma %s, %s, %x : f64
    scan.yield %next : f64
  }
  return %last : f64
}

// CHECK-LABEL: @kahan
// CHECK-NOT: vector<
func.func @kahan(%xs: tensor<40xf32>, %start: f32) -> f32 {
  %last:2 = scan.for %t = 0 to 40 state(%sum = %start : f32, %lost = %start : f32) {
    %x = graph.extract %xs[%t] : tensor<40xf32>
    %term = graph.sub %x, %lost : f32
    %next = graph.add %sum, %term : f32
    %added = graph.sub %next, %sum : f32
    %error = graph.sub %added, %term : f32
    scan.yield %next, %error : f32, f32
  }
  return %last#0 : f32
}

// CHECK-LABEL: @clock
// CHECK-NOT: vector<
func.func @clock(%dt: f64) -> f64 {
  %last = scan.for %t = 0 to 40 state(%time = %dt : f64) {
    %next = graph.add %time, %dt : f64
    scan.yield %next : f64
  }
  return %last : f64
}

// A step reads what the step before has written.
// CHECK-LABEL: @through_memory
// CHECK-NOT: vector<
func.func @through_memory(%xs: tensor<41xf64>, %a: f64) -> tensor<41xf64> {
  %last:2 = scan.for %t = 0 to 40 state(%s = %a : f64, %ys = %xs : tensor<41xf64>) {
    %x = graph.extract %ys[%t] : tensor<41xf64>
    %next = graph.fma %a, %s, %x : f64
    %more = graph.insert %ys[%t + 1] with %next : tensor<41xf64>
    scan.yield %next, %more : f64, tensor<41xf64>
  }
  return %last#1 : tensor<41xf64>
}

// CHECK-LABEL: @compared_with_a_twin
// CHECK-NOT: vector<
func.func @compared_with_a_twin(%xs: tensor<40xf64>, %a: f64) -> i1 {
  %last = scan.for %t = 0 to 40 state(%s = %a : f64) {
    %x = graph.extract %xs[%t] : tensor<40xf64>
    %next = graph.fma %a, %s, %x : f64
    scan.yield %next : f64
  }
  %twin = graph.mul %a, %a : f64
  %same = graph.compare eq, %last, %twin : f64
  return %same : i1
}
