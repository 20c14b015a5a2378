module {
  func.func @elementwise(%arg0: tensor<?xf32>, %arg1: ui8) -> tensor<?xui32> {
    %0 = graph.add %arg0, %arg0 : tensor<?xf32>
    %1 = graph.fma %arg0, %arg0, %0 : tensor<?xf32>
    %2 = graph.not %arg1 : ui8
    %3 = graph.compare lt, %arg0, %1 : tensor<?xf32>
    %4 = graph.select %3, %arg0, %0 : tensor<?xf32>
    %5 = graph.convert %4 : tensor<?xf32> to tensor<?xbf16>
    %6 = graph.bitcast %4 : tensor<?xf32> to tensor<?xui32>
    return %6 : tensor<?xui32>
  }
  func.func @values(%arg0: tensor<?xf32>, %arg1: f32) {
    %0 = graph.constant dense<[1, 2]> : tensor<2xi32>
    %1 = graph.opaque_constant 2.500000e+00 : f64
    %2 = graph.dim %arg0, 0 : tensor<?xf32>
    %3 = graph.iota [%2 * 2 + 1, 3] along 0 : tensor<?x3xi64>
    %4 = graph.from_elements %arg1, %arg1 : tensor<1x2xf32>
    return
  }
  func.func @layout(%arg0: tensor<2x3xf32>, %arg1: f32, %arg2: index) {
    %0 = graph.broadcast %arg1 to [%arg2] dims [] : f32 -> tensor<?xf32>
    %1 = graph.broadcast %arg0 to [2, %arg2, 3] dims [0, 2] : tensor<2x3xf32> -> tensor<2x?x3xf32>
    %2 = graph.reshape %arg0 to [6] : tensor<2x3xf32> -> tensor<6xf32>
    %3 = graph.transpose %arg0 dims [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
    %4 = graph.reverse %arg0 dims [1] : tensor<2x3xf32>
    %5 = graph.pad %2 with %arg1 low [1] high [2] interior [1] : tensor<6xf32> -> tensor<14xf32>
    %6 = graph.concatenate %2, %0 along 0 : (tensor<6xf32>, tensor<?xf32>) -> tensor<?xf32>
    return
  }
  func.func @slicing(%arg0: tensor<8xf32>, %arg1: index) {
    %0 = graph.slice %arg0[0] sizes [4] strides [2] : tensor<8xf32> -> tensor<4xf32>
    %1 = graph.slice %arg0[%arg1 - 1] clamped sizes [%arg1] strides [1] : tensor<8xf32> -> tensor<?xf32>
    %2 = graph.update %arg0[%arg1] clamped strides [1] with %0 : tensor<4xf32> into tensor<8xf32>
    %3 = graph.extract %arg0[-%arg1 + 7] : tensor<8xf32>
    %4 = graph.insert %arg0[%arg1] with %3 : tensor<8xf32>
    return
  }
  func.func @indexing(%arg0: tensor<9x4xf32>, %arg1: tensor<5xi32>) {
    %0 = graph.gather %arg0 at %arg1 axes [0] sizes [1, 4] : tensor<9x4xf32>, tensor<5xi32> -> tensor<5x1x4xf32>
    %1 = graph.scatter %arg0 at %arg1 axes [0] with %0 : (tensor<9x4xf32>, tensor<5xi32>, tensor<5x1x4xf32>) -> tensor<9x4xf32> combine graph.add
    return
  }
  func.func @reductions(%arg0: tensor<6xf32>, %arg1: f32) {
    %0 = graph.reduce %arg0 from %arg1 over [0] : tensor<6xf32> -> tensor<f32> combine graph.add
    %1:2 = graph.reduce %arg0, %arg0 from %arg1, %arg1 over [0] : tensor<6xf32>, tensor<6xf32> -> tensor<f32>, tensor<f32> combine(%arg2: f32, %arg3: f32, %arg4: f32, %arg5: f32) {
      %2 = graph.min %arg2, %arg4 : f32
      graph.yield %2, %arg5 : f32, f32
    }
    %3 = graph.reduce_window %arg0 from %arg1 window [2] strides [2] dilations [1] : tensor<6xf32> -> tensor<3xf32> combine graph.max
    return
  }
  func.func @products(%arg0: tensor<2x8x4xf32>, %arg1: tensor<3x2x6xf32>) {
    %0 = graph.contract %arg0, %arg0 batch [0] x [0] over [1] x [1] : (tensor<2x8x4xf32>, tensor<2x8x4xf32>) -> tensor<2x4x4xf32>
    %1 = graph.convolution %arg0, %arg1 strides [2] dilations [1] groups 2 : (tensor<2x8x4xf32>, tensor<3x2x6xf32>) -> tensor<2x3x6xf32>
    return
  }
  func.func @algorithms(%arg0: tensor<?x3x3xf32>, %arg1: tensor<?x3x2xf32>) {
    %0 = graph.cholesky %arg0 : tensor<?x3x3xf32>
    %1 = graph.triangular_solve %0, %arg1 upper transposed unit_diagonal : tensor<?x3x3xf32>, tensor<?x3x2xf32>
    %2:3 = graph.lu %arg1 : tensor<?x3x2xf32>
    %3 = graph.sort %2#1 along 1 : tensor<?x2xi64> precedes(%arg2: i64, %arg3: i64) {
      %4 = graph.compare lt, %arg2, %arg3 : i64
      graph.yield %4 : i1
    }
    %5 = graph.arg_sort %3 first [1] : tensor<?x2xi64>
    return
  }
}

// -----
module {
  func.func @elementwise(%arg0: f32, %arg1: i32) {
    %0 = graph.and %arg1, %arg1 : i32
    %1 = graph.atan2 %arg0, %arg0 : f32
    %2 = graph.cbrt %arg0 : f32
    %3 = graph.ceil %arg0 : f32
    %4 = graph.copy_sign %arg0, %arg0 : f32
    %5 = graph.cos %arg0 : f32
    %6 = graph.div %arg0, %arg0 : f32
    %7 = graph.erf %arg0 : f32
    %8 = graph.erfc %arg0 : f32
    %9 = graph.exp %arg0 : f32
    %10 = graph.expm1 %arg0 : f32
    %11 = graph.floor %arg0 : f32
    %12 = graph.leading_zeros %arg1 : i32
    %13 = graph.log %arg0 : f32
    %14 = graph.log1p %arg0 : f32
    %15 = graph.logistic %arg0 : f32
    %16 = graph.mul %arg0, %arg0 : f32
    %17 = graph.or %arg1, %arg1 : i32
    %18 = graph.popcount %arg1 : i32
    %19 = graph.pow %arg0, %arg0 : f32
    %20 = graph.rem %arg0, %arg0 : f32
    %21 = graph.round %arg0 : f32
    %22 = graph.round_even %arg0 : f32
    %23 = graph.rsqrt %arg0 : f32
    %24 = graph.shift_left %arg1, %arg1 : i32
    %25 = graph.shift_right_arithmetic %arg1, %arg1 : i32
    %26 = graph.shift_right_logical %arg1, %arg1 : i32
    %27 = graph.sign %arg0 : f32
    %28 = graph.sin %arg0 : f32
    %29 = graph.sqrt %arg0 : f32
    %30 = graph.sub %arg0, %arg0 : f32
    %31 = graph.tan %arg0 : f32
    %32 = graph.tanh %arg0 : f32
    %33 = graph.trunc %arg0 : f32
    %34 = graph.xor %arg1, %arg1 : i32
    return
  }
}

// -----
module {
  func.func @rounding(%arg0: tensor<3x?xf32>, %arg1: f32) {
    %0 = graph.barrier %arg0 : tensor<3x?xf32>
    %1 = graph.running_sum %0 from %arg1 along 1 : tensor<3x?xf32>
    %2 = graph.running_sum %1 from %arg1 along 0 backward : tensor<3x?xf32>
    return
  }
}
