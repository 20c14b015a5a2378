// RUN: terrace-opt %s --unroll | FileCheck %s
// RUN: %check-pass %s --unroll

// CHECK-LABEL: @nest
// CHECK-NOT: scan.for
// CHECK-COUNT-6: graph.extract
// CHECK-NOT: graph.extract
// CHECK: return
func.func @nest(%m: tensor<2x8xf32>, %start: f32) -> f32 {
  %r = scan.for %i = 0 to 2 state(%outer = %start : f32) {
    %s = scan.for %j = 1 to 8 step 3 state(%inner = %outer : f32) {
      %x = graph.extract %m[%i, %j] : tensor<2x8xf32>
      %y = graph.sub %x, %inner : f32
      scan.yield %y : f32
    }
    scan.yield %s : f32
  }
  return %r : f32
}

// CHECK-LABEL: @costly
// CHECK-NEXT: scan.for
// RUN: terrace-opt %s --unroll=max-work=75 | FileCheck %s --check-prefix=LARGER
// LARGER-LABEL: @costly
// LARGER-COUNT-3: graph.tanh
func.func @costly(%x: f32) -> f32 {
  %r = scan.for %i = 0 to 3 state(%s = %x : f32) {
    %t = graph.tanh %s : f32
    scan.yield %t : f32
  }
  return %r : f32
}

// CHECK-LABEL: @unknown_count
// CHECK-NEXT: scan.for
func.func @unknown_count(%x: f32, %n: index) -> f32 {
  %r = scan.for %i = 0 to %n state(%s = %x : f32) {
    %t = graph.neg %s : f32
    scan.yield %t : f32
  }
  return %r : f32
}

// Unrolling the outer loop would only make copies of the inner one.
// CHECK-LABEL: @around_a_loop_that_stays
// CHECK-NEXT: scan.for %{{.*}} = 0 to 2
// CHECK-NEXT: scan.for %{{.*}} = 0 to %arg1
// CHECK-NOT: scan.for
func.func @around_a_loop_that_stays(%x: f32, %n: index) -> f32 {
  %r = scan.for %i = 0 to 2 state(%outer = %x : f32) {
    %s = scan.for %j = 0 to %n state(%inner = %outer : f32) {
      %t = graph.neg %inner : f32
      scan.yield %t : f32
    }
    scan.yield %s : f32
  }
  return %r : f32
}
