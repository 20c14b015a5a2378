// RUN: terrace-opt %s --split-arg-reductions | FileCheck %s
// RUN: %check-pass %s --split-arg-reductions --check-trials=20 --check-failures=keep --check-dynamic-size=3

// The roots have ties and NaNs.
// CHECK-LABEL: @first_greatest
// CHECK: combine graph.max
// CHECK: combine graph.min
func.func @first_greatest(%x: tensor<3x9xf32>) -> tensor<3xi32> {
  %whole = graph.floor %x : tensor<3x9xf32>
  %y = graph.sqrt %whole : tensor<3x9xf32>
  %start = graph.constant 0xFF800000 : f32
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 1 : tensor<3x9xi32>
  %r:2 = graph.reduce %y, %positions from %start, %zero over [1]
      : tensor<3x9xf32>, tensor<3x9xi32> -> tensor<3xf32>, tensor<3xi32> combine(%a: f32, %i: i32, %b: f32, %j: i32) {
    %wins = graph.compare ge, %a, %b : f32
    %is_nan = graph.compare ne, %a, %a : f32
    %stays = graph.or %wins, %is_nan : i1
    %best = graph.select %stays, %a, %b : f32
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : f32, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @first_least
// CHECK-COUNT-2: combine graph.min
func.func @first_least(%x: tensor<3x9xi8>) -> tensor<3xi32> {
  %start = graph.constant 127 : i8
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 1 : tensor<3x9xi32>
  %r:2 = graph.reduce %x, %positions from %start, %zero over [1]
      : tensor<3x9xi8>, tensor<3x9xi32> -> tensor<3xi8>, tensor<3xi32> combine(%a: i8, %i: i32, %b: i8, %j: i32) {
    %stays = graph.compare le, %a, %b : i8
    %best = graph.select %stays, %a, %b : i8
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : i8, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @empty
// CHECK: combine graph.min
func.func @empty(%x: tensor<3x0xi8>) -> tensor<3xi32> {
  %start = graph.constant 127 : i8
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 0] along 1 : tensor<3x0xi32>
  %r:2 = graph.reduce %x, %positions from %start, %zero over [1]
      : tensor<3x0xi8>, tensor<3x0xi32> -> tensor<3xi8>, tensor<3xi32> combine(%a: i8, %i: i32, %b: i8, %j: i32) {
    %stays = graph.compare le, %a, %b : i8
    %best = graph.select %stays, %a, %b : i8
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : i8, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @last_of_ties
// CHECK-NOT: combine graph.min
func.func @last_of_ties(%x: tensor<3x9xf32>) -> tensor<3xi32> {
  %whole = graph.floor %x : tensor<3x9xf32>
  %y = graph.sqrt %whole : tensor<3x9xf32>
  %start = graph.constant 0xFF800000 : f32
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 1 : tensor<3x9xi32>
  %r:2 = graph.reduce %y, %positions from %start, %zero over [1]
      : tensor<3x9xf32>, tensor<3x9xi32> -> tensor<3xf32>, tensor<3xi32> combine(%a: f32, %i: i32, %b: f32, %j: i32) {
    %wins = graph.compare gt, %a, %b : f32
    %is_nan = graph.compare ne, %a, %a : f32
    %stays = graph.or %wins, %is_nan : i1
    %best = graph.select %stays, %a, %b : f32
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : f32, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @forgets_nan
// CHECK-NOT: combine graph.min
func.func @forgets_nan(%x: tensor<3x9xf32>) -> tensor<3xi32> {
  %whole = graph.floor %x : tensor<3x9xf32>
  %y = graph.sqrt %whole : tensor<3x9xf32>
  %start = graph.constant 0xFF800000 : f32
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 1 : tensor<3x9xi32>
  %r:2 = graph.reduce %y, %positions from %start, %zero over [1]
      : tensor<3x9xf32>, tensor<3x9xi32> -> tensor<3xf32>, tensor<3xi32> combine(%a: f32, %i: i32, %b: f32, %j: i32) {
    %stays = graph.compare ge, %a, %b : f32
    %best = graph.select %stays, %a, %b : f32
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : f32, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @other_start
// CHECK-NOT: combine graph.min
func.func @other_start(%x: tensor<3x9xf32>) -> tensor<3xi32> {
  %whole = graph.floor %x : tensor<3x9xf32>
  %y = graph.sqrt %whole : tensor<3x9xf32>
  %start = graph.constant 1.0 : f32
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 1 : tensor<3x9xi32>
  %r:2 = graph.reduce %y, %positions from %start, %zero over [1]
      : tensor<3x9xf32>, tensor<3x9xi32> -> tensor<3xf32>, tensor<3xi32> combine(%a: f32, %i: i32, %b: f32, %j: i32) {
    %wins = graph.compare ge, %a, %b : f32
    %is_nan = graph.compare ne, %a, %a : f32
    %stays = graph.or %wins, %is_nan : i1
    %best = graph.select %stays, %a, %b : f32
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : f32, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @other_positions
// CHECK-NOT: combine graph.min
func.func @other_positions(%x: tensor<3x9xf32>) -> tensor<3xi32> {
  %whole = graph.floor %x : tensor<3x9xf32>
  %y = graph.sqrt %whole : tensor<3x9xf32>
  %start = graph.constant 0xFF800000 : f32
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 0 : tensor<3x9xi32>
  %r:2 = graph.reduce %y, %positions from %start, %zero over [1]
      : tensor<3x9xf32>, tensor<3x9xi32> -> tensor<3xf32>, tensor<3xi32> combine(%a: f32, %i: i32, %b: f32, %j: i32) {
    %wins = graph.compare ge, %a, %b : f32
    %is_nan = graph.compare ne, %a, %a : f32
    %stays = graph.or %wins, %is_nan : i1
    %best = graph.select %stays, %a, %b : f32
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : f32, i32
  }
  return %r#1 : tensor<3xi32>
}

// CHECK-LABEL: @extreme_is_used
// CHECK-NOT: combine graph.min
func.func @extreme_is_used(%x: tensor<3x9xf32>) -> tensor<3xf32> {
  %whole = graph.floor %x : tensor<3x9xf32>
  %y = graph.sqrt %whole : tensor<3x9xf32>
  %start = graph.constant 0xFF800000 : f32
  %zero = graph.constant 0 : i32
  %positions = graph.iota [3, 9] along 1 : tensor<3x9xi32>
  %r:2 = graph.reduce %y, %positions from %start, %zero over [1]
      : tensor<3x9xf32>, tensor<3x9xi32> -> tensor<3xf32>, tensor<3xi32> combine(%a: f32, %i: i32, %b: f32, %j: i32) {
    %wins = graph.compare ge, %a, %b : f32
    %is_nan = graph.compare ne, %a, %a : f32
    %stays = graph.or %wins, %is_nan : i1
    %best = graph.select %stays, %a, %b : f32
    %at = graph.select %stays, %i, %j : i32
    graph.yield %best, %at : f32, i32
  }
  return %r#0 : tensor<3xf32>
}

// It still fails if the shapes differ.
// CHECK-LABEL: @other_length
// CHECK: graph.iota [%arg1] along 0
// CHECK: combine graph.min
func.func @other_length(%x: tensor<?xi8>, %n: index) -> tensor<i64> {
  %start = graph.constant 127 : i8
  %zero = graph.constant 0 : i64
  %positions = graph.iota [%n] along 0 : tensor<?xi64>
  %r:2 = graph.reduce %x, %positions from %start, %zero over [0]
      : tensor<?xi8>, tensor<?xi64> -> tensor<i8>, tensor<i64> combine(%a: i8, %i: i64, %b: i8, %j: i64) {
    %stays = graph.compare le, %a, %b : i8
    %best = graph.select %stays, %a, %b : i8
    %at = graph.select %stays, %i, %j : i64
    graph.yield %best, %at : i8, i64
  }
  return %r#1 : tensor<i64>
}
