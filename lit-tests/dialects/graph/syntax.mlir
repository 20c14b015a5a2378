// RUN: %round-trip

// CHECK:      func.func @elementwise(%arg0: tensor<?xf32>, %arg1: ui8) -> tensor<?xui32>
// CHECK-NEXT:   %0 = graph.add %arg0, %arg0 : tensor<?xf32>
// CHECK-NEXT:   %1 = graph.fma %arg0, %arg0, %0 : tensor<?xf32>
// CHECK-NEXT:   %2 = graph.not %arg1 : ui8
// CHECK-NEXT:   %3 = graph.compare lt, %arg0, %1 : tensor<?xf32>
// CHECK-NEXT:   %4 = graph.select %3, %arg0, %0 : tensor<?xf32>
// CHECK-NEXT:   %5 = graph.convert %4 : tensor<?xf32> to tensor<?xbf16>
// CHECK-NEXT:   %6 = graph.bitcast %4 : tensor<?xf32> to tensor<?xui32>
// CHECK-NEXT:   return %6 : tensor<?xui32>
func.func @elementwise(%x: tensor<?xf32>, %n: ui8) -> tensor<?xui32> {
  %sum = graph.add %x, %x : tensor<?xf32>
  %fused = graph.fma %x, %x, %sum : tensor<?xf32>
  %flipped = graph.not %n : ui8
  %less = graph.compare lt, %x, %fused : tensor<?xf32>
  %chosen = graph.select %less, %x, %sum : tensor<?xf32>
  %half = graph.convert %chosen : tensor<?xf32> to tensor<?xbf16>
  %bits = graph.bitcast %chosen : tensor<?xf32> to tensor<?xui32>
  return %bits : tensor<?xui32>
}

// CHECK:      func.func @values(%arg0: tensor<?xf32>, %arg1: f32)
// CHECK-NEXT:   %0 = graph.constant dense<[1, 2]> : tensor<2xi32>
// CHECK-NEXT:   %1 = graph.opaque_constant 2.500000e+00 : f64
// CHECK-NEXT:   %2 = graph.dim %arg0, 0 : tensor<?xf32>
// CHECK-NEXT:   %3 = graph.iota [%2 * 2 + 1, 3] along 0 : tensor<?x3xi64>
// CHECK-NEXT:   %4 = graph.from_elements %arg1, %arg1 : tensor<1x2xf32>
func.func @values(%x: tensor<?xf32>, %a: f32) {
  %known = graph.constant dense<[1, 2]> : tensor<2xi32>
  %hidden = graph.opaque_constant 2.5 : f64
  %n = graph.dim %x, 0 : tensor<?xf32>
  %positions = graph.iota [2 * %n + 1, 3] along 0 : tensor<?x3xi64>
  %pair = graph.from_elements %a, %a : tensor<1x2xf32>
  return
}

// CHECK:      func.func @layout(%arg0: tensor<2x3xf32>, %arg1: f32, %arg2: index)
// CHECK-NEXT:   %0 = graph.broadcast %arg1 to [%arg2] dims [] : f32 -> tensor<?xf32>
// CHECK-NEXT:   %1 = graph.broadcast %arg0 to [2, %arg2, 3] dims [0, 2] : tensor<2x3xf32> -> tensor<2x?x3xf32>
// CHECK-NEXT:   %2 = graph.reshape %arg0 to [6] : tensor<2x3xf32> -> tensor<6xf32>
// CHECK-NEXT:   %3 = graph.transpose %arg0 dims [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
// CHECK-NEXT:   %4 = graph.reverse %arg0 dims [1] : tensor<2x3xf32>
// CHECK-NEXT:   %5 = graph.pad %2 with %arg1 low [1] high [2] interior [1] : tensor<6xf32> -> tensor<14xf32>
// CHECK-NEXT:   %6 = graph.concatenate %2, %0 along 0 : (tensor<6xf32>, tensor<?xf32>) -> tensor<?xf32>
func.func @layout(%x: tensor<2x3xf32>, %zero: f32, %n: index) {
  %filled = graph.broadcast %zero to [%n] dims [] : f32 -> tensor<?xf32>
  %stacked = graph.broadcast %x to [2, %n, 3] dims [0, 2] : tensor<2x3xf32> -> tensor<2x?x3xf32>
  %flat = graph.reshape %x to [6] : tensor<2x3xf32> -> tensor<6xf32>
  %turned = graph.transpose %x dims [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
  %mirrored = graph.reverse %x dims [1] : tensor<2x3xf32>
  %padded = graph.pad %flat with %zero low [1] high [2] interior [1] : tensor<6xf32> -> tensor<14xf32>
  %joined = graph.concatenate %flat, %filled along 0 : (tensor<6xf32>, tensor<?xf32>) -> tensor<?xf32>
  return
}

// CHECK:      func.func @slicing(%arg0: tensor<8xf32>, %arg1: index)
// CHECK-NEXT:   %0 = graph.slice %arg0[0] sizes [4] strides [2] : tensor<8xf32> -> tensor<4xf32>
// CHECK-NEXT:   %1 = graph.slice %arg0[%arg1 - 1] clamped sizes [%arg1] strides [1] : tensor<8xf32> -> tensor<?xf32>
// CHECK-NEXT:   %2 = graph.update %arg0[%arg1] clamped strides [1] with %0 : tensor<4xf32> into tensor<8xf32>
// CHECK-NEXT:   %3 = graph.extract %arg0[-%arg1 + 7] : tensor<8xf32>
// CHECK-NEXT:   %4 = graph.insert %arg0[%arg1] with %3 : tensor<8xf32>
func.func @slicing(%x: tensor<8xf32>, %i: index) {
  %even = graph.slice %x[0] sizes [4] strides [2] : tensor<8xf32> -> tensor<4xf32>
  %some = graph.slice %x[%i - 1] clamped sizes [%i] strides [1] : tensor<8xf32> -> tensor<?xf32>
  %patched = graph.update %x[%i] clamped strides [1] with %even : tensor<4xf32> into tensor<8xf32>
  %one = graph.extract %x[7 - %i] : tensor<8xf32>
  %changed = graph.insert %x[%i] with %one : tensor<8xf32>
  return
}

// CHECK:      func.func @indexing(%arg0: tensor<9x4xf32>, %arg1: tensor<5xi32>)
// CHECK-NEXT:   %0 = graph.gather %arg0 at %arg1 axes [0] sizes [1, 4] : tensor<9x4xf32>, tensor<5xi32> -> tensor<5x1x4xf32>
// CHECK-NEXT:   %1 = graph.scatter %arg0 at %arg1 axes [0] with %0 : (tensor<9x4xf32>, tensor<5xi32>, tensor<5x1x4xf32>) -> tensor<9x4xf32> combine graph.add
func.func @indexing(%table: tensor<9x4xf32>, %rows: tensor<5xi32>) {
  %found = graph.gather %table at %rows axes [0] sizes [1, 4] : tensor<9x4xf32>, tensor<5xi32> -> tensor<5x1x4xf32>
  %added = graph.scatter %table at %rows axes [0] with %found
      : (tensor<9x4xf32>, tensor<5xi32>, tensor<5x1x4xf32>) -> tensor<9x4xf32> combine graph.add
  return
}

// CHECK:      func.func @reductions(%arg0: tensor<6xf32>, %arg1: f32)
// CHECK-NEXT:   %0 = graph.reduce %arg0 from %arg1 over [0] : tensor<6xf32> -> tensor<f32> combine graph.add
// CHECK-NEXT:   %1:2 = graph.reduce %arg0, %arg0 from %arg1, %arg1 over [0] : tensor<6xf32>, tensor<6xf32> -> tensor<f32>, tensor<f32> combine(%arg2: f32, %arg3: f32, %arg4: f32, %arg5: f32) {
// CHECK-NEXT:     %2 = graph.min %arg2, %arg4 : f32
// CHECK-NEXT:     graph.yield %2, %arg5 : f32, f32
// CHECK-NEXT:   }
// CHECK-NEXT:   %3 = graph.reduce_window %arg0 from %arg1 window [2] strides [2] dilations [1] : tensor<6xf32> -> tensor<3xf32> combine graph.max
func.func @reductions(%x: tensor<6xf32>, %zero: f32) {
  %sum = graph.reduce %x from %zero over [0] : tensor<6xf32> -> tensor<f32> combine graph.add
  %both:2 = graph.reduce %x, %x from %zero, %zero over [0] : tensor<6xf32>, tensor<6xf32> -> tensor<f32>, tensor<f32>
      combine(%least: f32, %last: f32, %a: f32, %b: f32) {
    %lesser = graph.min %least, %a : f32
    graph.yield %lesser, %b : f32, f32
  }
  %pooled = graph.reduce_window %x from %zero window [2] strides [2] dilations [1]
      : tensor<6xf32> -> tensor<3xf32> combine graph.max
  return
}

// CHECK:      func.func @products(%arg0: tensor<2x8x4xf32>, %arg1: tensor<3x2x6xf32>)
// CHECK-NEXT:   %0 = graph.contract %arg0, %arg0 batch [0] x [0] over [1] x [1] : (tensor<2x8x4xf32>, tensor<2x8x4xf32>) -> tensor<2x4x4xf32>
// CHECK-NEXT:   %1 = graph.convolution %arg0, %arg1 strides [2] dilations [1] groups 2 : (tensor<2x8x4xf32>, tensor<3x2x6xf32>) -> tensor<2x3x6xf32>
func.func @products(%x: tensor<2x8x4xf32>, %k: tensor<3x2x6xf32>) {
  %gram = graph.contract %x, %x batch [0] x [0] over [1] x [1] : (tensor<2x8x4xf32>, tensor<2x8x4xf32>) -> tensor<2x4x4xf32>
  %filtered = graph.convolution %x, %k strides [2] dilations [1] groups 2
      : (tensor<2x8x4xf32>, tensor<3x2x6xf32>) -> tensor<2x3x6xf32>
  return
}

// CHECK:      func.func @algorithms(%arg0: tensor<?x3x3xf32>, %arg1: tensor<?x3x2xf32>)
// CHECK-NEXT:   %0 = graph.cholesky %arg0 : tensor<?x3x3xf32>
// CHECK-NEXT:   %1 = graph.triangular_solve %0, %arg1 upper transposed unit_diagonal : tensor<?x3x3xf32>, tensor<?x3x2xf32>
// CHECK-NEXT:   %2:3 = graph.lu %arg1 : tensor<?x3x2xf32>
// CHECK-NEXT:   %3 = graph.sort %2#1 along 1 : tensor<?x2xi64> precedes(
func.func @algorithms(%a: tensor<?x3x3xf32>, %b: tensor<?x3x2xf32>) {
  %l = graph.cholesky %a : tensor<?x3x3xf32>
  %x = graph.triangular_solve %l, %b upper transposed unit_diagonal : tensor<?x3x3xf32>, tensor<?x3x2xf32>
  %factors, %pivots, %permutation = graph.lu %b : tensor<?x3x2xf32>
  %sorted = graph.sort %pivots along 1 : tensor<?x2xi64> precedes(%i: i64, %j: i64) {
    %less = graph.compare lt, %i, %j : i64
    graph.yield %less : i1
  }
  // CHECK: graph.arg_sort %3 first [1] : tensor<?x2xi64>
  %least = graph.arg_sort %sorted first [1] : tensor<?x2xi64>
  return
}
