// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @round_trips
// CHECK-NEXT: return %arg0, %arg1
func.func @round_trips(%x: f32, %i: i32) -> (f32, i32) {
  %a = graph.convert %x : f32 to f64
  %b = graph.convert %a : f64 to f32
  %c = graph.bitcast %b : f32 to i32
  %d = graph.bitcast %c : i32 to f32
  %j = graph.convert %i : i32 to f64
  %k = graph.convert %j : f64 to i32
  %l = graph.convert %k : i32 to i32
  return %d, %l : f32, i32
}

// CHECK-LABEL: @low_bits
// CHECK-NEXT: graph.convert %arg0 : i64 to i8
// CHECK-NEXT: return
func.func @low_bits(%i: i64) -> i8 {
  %j = graph.convert %i : i64 to ui32
  %k = graph.convert %j : ui32 to i8
  return %k : i8
}

// These round, saturate or lose a sign on the way.
// CHECK-LABEL: @inexact
// CHECK-COUNT-6: graph.convert
func.func @inexact(%x: f32, %i: i32) -> (f32, i8, i64) {
  %a = graph.convert %x : f32 to bf16
  %b = graph.convert %a : bf16 to f32
  %c = graph.convert %i : i32 to f64
  %d = graph.convert %c : f64 to i8
  %e = graph.convert %i : i32 to ui32
  %f = graph.convert %e : ui32 to i64
  return %b, %d, %f : f32, i8, i64
}

// CHECK-LABEL: @counter
// CHECK-NOT: ui64
// CHECK: return
func.func @counter() -> (tensor<40x300xui8>, tensor<40x300xui32>) {
  %row = graph.iota [40, 300] along 0 : tensor<40x300xui64>
  %column = graph.iota [40, 300] along 1 : tensor<40x300xui64>
  %width = graph.constant dense<300> : tensor<40x300xui64>
  %start = graph.mul %width, %row : tensor<40x300xui64>
  %counter = graph.add %start, %column : tensor<40x300xui64>
  %low = graph.convert %counter : tensor<40x300xui64> to tensor<40x300xui8>
  %half = graph.constant dense<32> : tensor<40x300xui64>
  %shifted = graph.shift_right_logical %counter, %half : tensor<40x300xui64>
  %high = graph.convert %shifted : tensor<40x300xui64> to tensor<40x300xui32>
  return %low, %high : tensor<40x300xui8>, tensor<40x300xui32>
}

// A quotient needs the high bits, and the high word of this product is not zero.
// CHECK-LABEL: @not_only_low_bits
// CHECK-DAG: graph.div {{.*}} : tensor<9000xui64>
// CHECK-DAG: graph.shift_right_logical {{.*}} : tensor<9000xui64>
func.func @not_only_low_bits() -> (tensor<9000xui8>, tensor<9000xui64>) {
  %position = graph.iota [9000] along 0 : tensor<9000xui64>
  %step = graph.constant dense<477300> : tensor<9000xui64>
  %counter = graph.mul %position, %step : tensor<9000xui64>
  %seven = graph.constant dense<7> : tensor<9000xui64>
  %quotient = graph.div %counter, %seven : tensor<9000xui64>
  %low = graph.convert %quotient : tensor<9000xui64> to tensor<9000xui8>
  %half = graph.constant dense<32> : tensor<9000xui64>
  %high = graph.shift_right_logical %counter, %half : tensor<9000xui64>
  return %low, %high : tensor<9000xui8>, tensor<9000xui64>
}
