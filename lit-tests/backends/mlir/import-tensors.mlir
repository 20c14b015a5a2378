// REQUIRES: mlir
// RUN: %check-mlir %s --upstream

func.func @windows(%x: tensor<6x?xf32>, %row: tensor<3xf32>) -> (tensor<3xf32>, tensor<6x?xf32>, f32) {
  %c1 = arith.constant 1 : index
  %column = tensor.extract_slice %x[0, %c1] [3, 1] [2, 1] : tensor<6x?xf32> to tensor<3xf32>
  %updated = tensor.insert_slice %row into %x[4, 0] [1, 3] [1, 2] : tensor<3xf32> into tensor<6x?xf32>
  %n = tensor.dim %x, %c1 : tensor<6x?xf32>
  %last = arith.subi %n, %c1 : index
  %corner = tensor.extract %x[%c1, %last] : tensor<6x?xf32>
  %marked = tensor.insert %corner into %updated[%c1, %c1] : tensor<6x?xf32>
  return %column, %marked, %corner : tensor<3xf32>, tensor<6x?xf32>, f32
}

func.func @shapes(%x: tensor<?x6xf32>) -> (tensor<?x2x3xf32>, tensor<?xf32>, tensor<5x6xf32>, tensor<3x10xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x6xf32>
  %split = tensor.expand_shape %x [[0], [1, 2]] output_shape [%n, 2, 3] : tensor<?x6xf32> into tensor<?x2x3xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x6xf32> into tensor<?xf32>
  %known = tensor.cast %x : tensor<?x6xf32> to tensor<5x6xf32>
  %shape = arith.constant dense<[3, 10]> : tensor<2xindex>
  %other = tensor.reshape %known(%shape) : (tensor<5x6xf32>, tensor<2xindex>) -> tensor<3x10xf32>
  return %split, %flat, %known, %other : tensor<?x2x3xf32>, tensor<?xf32>, tensor<5x6xf32>, tensor<3x10xf32>
}

func.func @made(%x: tensor<2x3xi32>, %y: i32) -> (tensor<3x7xi32>, tensor<3x4xi32>, tensor<4x3xi32>, tensor<2xi32>) {
  %padded = tensor.pad %x low[1, 1] high[0, 3] {
  ^at(%i: index, %j: index):
    tensor.yield %y : i32
  } : tensor<2x3xi32> to tensor<3x7xi32>
  %framed = tensor.pad %x low[0, 1] high[1, 0] {
  ^at(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %fill = arith.index_cast %sum : index to i32
    tensor.yield %fill : i32
  } : tensor<2x3xi32> to tensor<3x4xi32>
  %same = tensor.splat %y : tensor<2x3xi32>
  %joined = tensor.concat dim(0) %x, %same : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<4x3xi32>
  %pair = tensor.from_elements %y, %y : tensor<2xi32>
  return %padded, %framed, %joined, %pair : tensor<3x7xi32>, tensor<3x4xi32>, tensor<4x3xi32>, tensor<2xi32>
}

// -----

memref.global "private" constant @table : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
memref.global "private" @calls : memref<i32> = dense<7>

func.func private @scale(%x: memref<4xf32, strided<[6], offset: ?>>) {
  %table = memref.get_global @table : memref<4xf32>
  affine.for %i = 0 to 4 {
    %a = affine.load %x[%i] : memref<4xf32, strided<[6], offset: ?>>
    %b = affine.load %table[3 - %i] : memref<4xf32>
    %c = arith.mulf %a, %b : f32
    affine.store %c, %x[%i] : memref<4xf32, strided<[6], offset: ?>>
  }
  return
}

func.func @buffers(%x: memref<4x6xf32>, %j: index) -> (memref<4x6xf32>, i32) {
  %y = memref.alloc() : memref<4x6xf32>
  memref.copy %x, %y : memref<4x6xf32> to memref<4x6xf32>
  %column = memref.subview %y[0, %j] [4, 1] [1, 1] : memref<4x6xf32> to memref<4xf32, strided<[6], offset: ?>>
  call @scale(%column) : (memref<4xf32, strided<[6], offset: ?>>) -> ()
  %calls = memref.get_global @calls : memref<i32>
  %before = memref.load %calls[] : memref<i32>
  %after = arith.addi %before, %before : i32
  memref.store %after, %calls[] : memref<i32>
  return %y, %after : memref<4x6xf32>, i32
}

// -----

func.func @resource(%x: tensor<2xf32>) -> tensor<2xf32> {
  %weights = arith.constant dense_resource<weights> : tensor<2xf32>
  %y = arith.mulf %x, %weights : tensor<2xf32>
  %z = tensor.cast %y : tensor<2xf32> to tensor<2xf32>
  return %z : tensor<2xf32>
}

{-# dialect_resources: { builtin: { weights: "0x040000000000803F00000040" } } #-}
