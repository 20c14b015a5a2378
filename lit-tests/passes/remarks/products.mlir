// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --tile -o /dev/null 2> %t
// RUN: FileCheck %s < %t
// RUN: grep -c ^remark: %t | grep -x 2
// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --tile=reassociate=false -o /dev/null 2>&1 | FileCheck %s --check-prefix=STRICT

// CHECK:      remark: this product has no kernel: the kernels take only f32, f64, and 8-bit integers
// CHECK-NEXT: products.mlir:[[# @LINE + 2]]:
func.func @integers(%a: tensor<64x64xi32>, %b: tensor<64x64xi32>) -> tensor<64x64xi32> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<64x64xi32>, tensor<64x64xi32>) -> tensor<64x64xi32>
  return %c : tensor<64x64xi32>
}

// CHECK:      remark: this product has no kernel: a factor is computed or converted as it is read
// CHECK-NEXT: products.mlir:[[# @LINE + 3]]:
func.func @computed(%x: tensor<512x512xf32>, %b: tensor<512xf32>) -> tensor<512xf32> {
  %a = graph.exp %x : tensor<512x512xf32>
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<512x512xf32>, tensor<512xf32>) -> tensor<512xf32>
  return %c : tensor<512xf32>
}

// STRICT:      remark: this product has no kernel: the kernels regroup its terms, which strict floating point forbids
// STRICT-NEXT: products.mlir:[[# @LINE + 3]]:
// STRICT-NOT:  remark:
func.func @has_a_kernel(%a: tensor<64x64xf32>, %b: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  return %c : tensor<64x64xf32>
}

func.func @small(%a: tensor<16x16xi32>, %b: tensor<16x16xi32>) -> tensor<16x16xi32> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<16x16xi32>, tensor<16x16xi32>) -> tensor<16x16xi32>
  return %c : tensor<16x16xi32>
}
