// RUN: terrace-opt %s --sort-by-keys --dce | FileCheck %s
// RUN: %check-pass %s --sort-by-keys --check-dynamic-size 20

// CHECK-LABEL: @by_magnitude
// CHECK: graph.abs %arg0 : tensor<30x2xi8>
// CHECK: graph.transpose
// CHECK: graph.arg_sort %{{.*}} first [30] : tensor<2x30xi32>
// CHECK: graph.gather %arg1
func.func @by_magnitude(%k: tensor<30x2xi8>, %v: tensor<30x2xf32>, %shift: i8) -> tensor<30x2xf32> {
  %r:2 = graph.sort %k, %v along 0 : tensor<30x2xi8>, tensor<30x2xf32> precedes(%a: i8, %x: f32, %b: i8, %y: f32) {
    %left = graph.abs %a : i8
    %right = graph.abs %b : i8
    %i = graph.add %left, %shift : i8
    %j = graph.add %right, %shift : i8
    %greater = graph.compare gt, %i, %j : i8
    graph.yield %greater : i1
  }
  return %r#1 : tensor<30x2xf32>
}

// The roots have ties, NaNs and both zeros.
// CHECK-LABEL: @nan_last
// CHECK: graph.arg_sort %{{.*}} first [%{{.*}}] : tensor<?xi64>
func.func @nan_last(%x: tensor<?xf64>) -> tensor<?xf64> {
  %whole = graph.trunc %x : tensor<?xf64>
  %k = graph.sqrt %whole : tensor<?xf64>
  %r:2 = graph.sort %k, %x along 0 : tensor<?xf64>, tensor<?xf64> precedes(%a: f64, %p: f64, %b: f64, %q: f64) {
    %is_number = graph.compare eq, %a, %a : f64
    %follows = graph.compare ge, %a, %b : f64
    %may_precede = graph.not %follows : i1
    %less = graph.and %is_number, %may_precede : i1
    graph.yield %less : i1
  }
  return %r#1 : tensor<?xf64>
}

// Only the most significant key can stop early, and the positions need no gather.
// CHECK-LABEL: @first_by_two_keys
// CHECK: graph.arg_sort %{{.*}} first [40] : tensor<40xi64>
// CHECK: graph.arg_sort %{{.*}} first [6] : tensor<40xi32>
// CHECK: graph.convert %{{.*}} : tensor<6xi64> to tensor<6xi32>
// CHECK-NEXT: graph.slice
func.func @first_by_two_keys(%major: tensor<40xi1>, %minor: tensor<40xui64>) -> tensor<3xi32> {
  %all = graph.iota [40] along 0 : tensor<40xi32>
  %r:3 = graph.sort %major, %minor, %all along 0 : tensor<40xi1>, tensor<40xui64>, tensor<40xi32>
      precedes(%a: i1, %x: ui64, %i: i32, %b: i1, %y: ui64, %j: i32) {
    %less = graph.compare lt, %a, %b : i1
    %ties = graph.compare eq, %a, %b : i1
    %second = graph.compare lt, %y, %x : ui64
    %later = graph.and %ties, %second : i1
    %either = graph.or %less, %later : i1
    graph.yield %either : i1
  }
  %few = graph.slice %r#2[1] sizes [3] strides [2] : tensor<40xi32> -> tensor<3xi32>
  return %few : tensor<3xi32>
}

// CHECK-LABEL: @sliced_and_whole
// CHECK: graph.arg_sort %{{.*}} first [40]
func.func @sliced_and_whole(%k: tensor<40xi32>) -> (tensor<3xi32>, tensor<40xi32>) {
  %r = graph.sort %k along 0 : tensor<40xi32> precedes(%a: i32, %b: i32) {
    %less = graph.compare lt, %a, %b : i32
    graph.yield %less : i1
  }
  %few = graph.slice %r[0] sizes [3] strides [1] : tensor<40xi32> -> tensor<3xi32>
  return %few, %r : tensor<3xi32>, tensor<40xi32>
}

// CHECK-LABEL: @no_keys
// CHECK-COUNT-4: graph.sort
// CHECK-NOT: graph.arg_sort
func.func @no_keys(%k: tensor<40xi32>, %l: tensor<40xi32>, %short: tensor<4xi32>)
    -> (tensor<40xi32>, tensor<40xi32>, tensor<40xi32>, tensor<4xi32>) {
  %unlike = graph.sort %k along 0 : tensor<40xi32> precedes(%a: i32, %b: i32) {
    %negated = graph.neg %b : i32
    %less = graph.compare lt, %a, %negated : i32
    graph.yield %less : i1
  }
  %crossed:2 = graph.sort %k, %l along 0 : tensor<40xi32>, tensor<40xi32> precedes(%a: i32, %x: i32, %b: i32, %y: i32) {
    %left = graph.sub %a, %y : i32
    %right = graph.sub %b, %x : i32
    %less = graph.compare lt, %left, %right : i32
    graph.yield %less : i1
  }
  %loose = graph.sort %k along 0 : tensor<40xi32> precedes(%a: i32, %b: i32) {
    %at_most = graph.compare le, %a, %b : i32
    graph.yield %at_most : i1
  }
  %unrolled = graph.sort %short along 0 : tensor<4xi32> precedes(%a: i32, %b: i32) {
    %less = graph.compare lt, %a, %b : i32
    graph.yield %less : i1
  }
  return %unlike, %crossed#0, %loose, %unrolled : tensor<40xi32>, tensor<40xi32>, tensor<40xi32>, tensor<4xi32>
}
