// MLIR's passes do not lower these ops to loops, so their results are spelled out.
// REQUIRES: mlir
// RUN: terrace run %s --input '[[1, 2, 3], [4, 5, 6]]' | FileCheck %s

// CHECK:      arr_0: tensor<2x2x2xf32> =
// CHECK-NEXT: 1.0, 2.0]
// CHECK-NEXT: 4.0, 5.0]]
// CHECK-NEXT: 3.0, 9.0]
// CHECK-NEXT: 6.0, 9.0]]]
// CHECK-NEXT: arr_1: tensor<2x3xf32> =
// CHECK-NEXT: 1.0, 2.0, 3.0]
// CHECK-NEXT: 4.0, 5.0, 6.0]]
// CHECK-NEXT: arr_2: tensor<2x3xf32> =
// CHECK-NEXT: 0.047425{{.*}}, 0.047425{{.*}}, 0.047425
// CHECK-NEXT: 0.952574{{.*}}, 0.952574{{.*}}, 0.952574
func.func @main(%x: tensor<2x3xf32>) -> (tensor<2x2x2xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %fill = arith.constant 9.0 : f32
  %tiles = tensor.empty() : tensor<2x2x2xf32>
  %packed = linalg.pack %x padding_value(%fill : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
      into %tiles : tensor<2x3xf32> -> tensor<2x2x2xf32>
  %plain = tensor.empty() : tensor<2x3xf32>
  %unpacked = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
      into %plain : tensor<2x2x2xf32> -> tensor<2x3xf32>
  %weights = linalg.softmax dimension(0) ins(%x : tensor<2x3xf32>) outs(%plain : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %packed, %unpacked, %weights : tensor<2x2x2xf32>, tensor<2x3xf32>, tensor<2x3xf32>
}
