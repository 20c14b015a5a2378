// REQUIRES: mlir
// RUN: %check-mlir %s --upstream
// RUN: terrace-opt %s --split-input-file --canonicalize --dce | FileCheck %s

// CHECK-LABEL: @matmul
// CHECK: graph.contract
// CHECK-NOT: scan.for
func.func @matmul(%a: tensor<?x7xf32>, %b: tensor<7x9xf32>, %c: tensor<?x9xf32>) -> tensor<?x9xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x7xf32>, tensor<7x9xf32>) outs(%c : tensor<?x9xf32>) -> tensor<?x9xf32>
  return %d : tensor<?x9xf32>
}

// CHECK-LABEL: @products
// CHECK-NOT: scan.for
func.func @products(%a: tensor<2x3x4xf32>, %b: tensor<2x4x5xf32>, %c: tensor<2x3x5xf32>, %m: tensor<3x4xi8>,
    %v: tensor<4xi8>, %w: tensor<3xi32>, %x: tensor<6xf64>, %s: tensor<f64>, %t: tensor<3x5xf32>)
    -> (tensor<2x3x5xf32>, tensor<3xi32>, tensor<f64>, tensor<3x5xf32>) {
  %0 = linalg.batch_matmul ins(%a, %b : tensor<2x3x4xf32>, tensor<2x4x5xf32>) outs(%c : tensor<2x3x5xf32>) -> tensor<2x3x5xf32>
  %1 = linalg.matvec ins(%m, %v : tensor<3x4xi8>, tensor<4xi8>) outs(%w : tensor<3xi32>) -> tensor<3xi32>
  %2 = linalg.dot ins(%x, %x : tensor<6xf64>, tensor<6xf64>) outs(%s : tensor<f64>) -> tensor<f64>
  %3 = linalg.batch_reduce_matmul ins(%a, %b : tensor<2x3x4xf32>, tensor<2x4x5xf32>) outs(%t : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0, %1, %2, %3 : tensor<2x3x5xf32>, tensor<3xi32>, tensor<f64>, tensor<3x5xf32>
}

// -----

// CHECK-LABEL: @channels_first
// CHECK: graph.convolution
func.func @channels_first(%x: tensor<2x3x9x11xf32>, %k: tensor<4x3x3x2xf32>, %y: tensor<2x4x4x9xf32>) -> tensor<2x4x4x9xf32> {
  %0 = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>}
      ins(%x, %k : tensor<2x3x9x11xf32>, tensor<4x3x3x2xf32>) outs(%y : tensor<2x4x4x9xf32>) -> tensor<2x4x4x9xf32>
  return %0 : tensor<2x4x4x9xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: graph.convolution
func.func @depthwise(%x: tensor<1x6x6x5xf32>, %k: tensor<3x3x5xf32>, %y: tensor<1x4x4x5xf32>) -> tensor<1x4x4x5xf32> {
  %0 = linalg.depthwise_conv_2d_nhwc_hwc ins(%x, %k : tensor<1x6x6x5xf32>, tensor<3x3x5xf32>)
      outs(%y : tensor<1x4x4x5xf32>) -> tensor<1x4x4x5xf32>
  return %0 : tensor<1x4x4x5xf32>
}

// CHECK-LABEL: @pool
// CHECK: graph.reduce_window
func.func @pool(%x: tensor<1x7x6x2xf32>, %y: tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32> {
  %window = tensor.empty() : tensor<2x2xf32>
  %0 = linalg.pooling_nhwc_max {strides = dense<2> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}
      ins(%x, %window : tensor<1x7x6x2xf32>, tensor<2x2xf32>) outs(%y : tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  return %0 : tensor<1x3x3x2xf32>
}

// -----

// CHECK-LABEL: @named
// CHECK-NOT: scan.for
func.func @named(%x: tensor<4x6xf32>, %row: tensor<6xf32>) -> (tensor<6x4xf32>, tensor<4xf32>) {
  %e = tensor.empty() : tensor<4x6xf32>
  %rows = linalg.broadcast ins(%row : tensor<6xf32>) outs(%e : tensor<4x6xf32>) dimensions = [0]
  %sum = linalg.add ins(%x, %rows : tensor<4x6xf32>, tensor<4x6xf32>) outs(%e : tensor<4x6xf32>) -> tensor<4x6xf32>
  %exp = linalg.exp ins(%sum : tensor<4x6xf32>) outs(%e : tensor<4x6xf32>) -> tensor<4x6xf32>
  %mapped = linalg.map { arith.subf } ins(%exp, %x : tensor<4x6xf32>, tensor<4x6xf32>) outs(%e : tensor<4x6xf32>)
  %f = tensor.empty() : tensor<6x4xf32>
  %turned = linalg.transpose ins(%mapped : tensor<4x6xf32>) outs(%f : tensor<6x4xf32>) permutation = [1, 0]
  %one = arith.constant 1.0 : f32
  %g = tensor.empty() : tensor<4xf32>
  %ones = linalg.fill ins(%one : f32) outs(%g : tensor<4xf32>) -> tensor<4xf32>
  %total = linalg.reduce { arith.addf } ins(%sum : tensor<4x6xf32>) outs(%ones : tensor<4xf32>) dimensions = [1]
  return %turned, %total : tensor<6x4xf32>, tensor<4xf32>
}

// -----

#all = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>
#one = affine_map<(i) -> (i)>

// CHECK-LABEL: @argmax
// CHECK: graph.reduce
// CHECK-NOT: scan.for
func.func @argmax(%x: tensor<3x8xf32>) -> (tensor<3xf32>, tensor<3xi64>) {
  %lowest = arith.constant dense<0xFF800000> : tensor<3xf32>
  %zeros = arith.constant dense<0> : tensor<3xi64>
  %0:2 = linalg.generic {indexing_maps = [#all, #rows, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x8xf32>) outs(%lowest, %zeros : tensor<3xf32>, tensor<3xi64>) {
  ^point(%new: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %wins = arith.cmpf ogt, %new, %best : f32
    %value = arith.select %wins, %new, %best : f32
    %position = arith.select %wins, %here, %at : i64
    linalg.yield %value, %position : f32, i64
  } -> (tensor<3xf32>, tensor<3xi64>)
  return %0#0, %0#1 : tensor<3xf32>, tensor<3xi64>
}

// CHECK-LABEL: @embedding
// CHECK: graph.gather
func.func @embedding(%table: tensor<4x6xf32>, %ids: tensor<9xi64>) -> tensor<9x6xf32> {
  %e = tensor.empty() : tensor<9x6xf32>
  %0 = linalg.generic {indexing_maps = [#rows, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<9xi64>) outs(%e : tensor<9x6xf32>) {
  ^point(%id: i64, %unused: f32):
    %row = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    %found = tensor.extract %table[%row, %j] : tensor<4x6xf32>
    linalg.yield %found : f32
  } -> tensor<9x6xf32>
  return %0 : tensor<9x6xf32>
}

// CHECK-LABEL: @odd_maps
func.func @odd_maps(%square: tensor<6x6xf32>, %x: tensor<12xf32>) -> tensor<6xf32> {
  %e = tensor.empty() : tensor<6xf32>
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (11 - 2 * i)>, affine_map<(i) -> (i floordiv 2 + i mod 3)>, #one],
      iterator_types = ["parallel"]} ins(%square, %x, %x : tensor<6x6xf32>, tensor<12xf32>, tensor<12xf32>) outs(%e : tensor<6xf32>) {
  ^point(%a: f32, %b: f32, %c: f32, %unused: f32):
    %d = math.fma %a, %b, %c : f32
    linalg.yield %d : f32
  } -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// The order of this reduction matters, and its start differs from row to row.
// CHECK-LABEL: @horner
// CHECK: scan.for
func.func @horner(%x: tensor<3x8xf32>, %start: tensor<3xf32>) -> tensor<3xf32> {
  %half = arith.constant 0.5 : f32
  %0 = linalg.generic {indexing_maps = [#all, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x8xf32>) outs(%start : tensor<3xf32>) {
  ^point(%term: f32, %sum: f32):
    %next = math.fma %sum, %half, %term : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// So does this one's, though all rows start alike.
// CHECK-LABEL: @horner_from_one
func.func @horner_from_one(%x: tensor<3x300xf32>) -> tensor<3xf32> {
  %half = arith.constant 0.5 : f32
  %start = arith.constant dense<1.0> : tensor<3xf32>
  %0 = linalg.generic {indexing_maps = [#all, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x300xf32>) outs(%start : tensor<3xf32>) {
  ^point(%term: f32, %sum: f32):
    %next = math.fma %sum, %half, %term : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @on_buffers
// CHECK: graph.contract
func.func @on_buffers(%a: memref<8x7xf32>, %b: memref<7x9xf32>) -> memref<8x9xf32> {
  %c = memref.alloc() : memref<8x9xf32>
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%c : memref<8x9xf32>)
  linalg.matmul ins(%a, %b : memref<8x7xf32>, memref<7x9xf32>) outs(%c : memref<8x9xf32>)
  return %c : memref<8x9xf32>
}
