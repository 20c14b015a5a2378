// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --tile -o /dev/null 2> %t
// RUN: FileCheck %s < %t
// RUN: grep -c ^remark: %t | grep -x 3
// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --tile=reassociate=false -o /dev/null 2>&1 | FileCheck %s --check-prefix=STRICT

// CHECK:      remark: this loop is not threaded: a reduction over its outermost dimension is shared out only if all its sizes are static
// CHECK-NEXT: threads.mlir:[[# @LINE + 2]]:
func.func @dynamic(%x: tensor<?xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<?xf32> -> tensor<f32> combine graph.max
  return %y : tensor<f32>
}

// CHECK:      remark: this loop is not threaded: it reduces its outermost dimension, which is too short to share out
// CHECK-NEXT: threads.mlir:[[# @LINE + 2]]:
func.func @short(%x: tensor<8x100000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0, 1] : tensor<8x100000xf32> -> tensor<f32> combine graph.max
  return %y : tensor<f32>
}

// CHECK:      remark: this loop is not threaded: its combiner is not a single function whose terms may be regrouped
// CHECK-NEXT: threads.mlir:[[# @LINE + 2]]:
func.func @difference(%x: tensor<1000000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<1000000xf32> -> tensor<f32> combine graph.sub
  return %y : tensor<f32>
}

// STRICT:      remark: this loop is not threaded: strict floating point keeps its terms in order
// STRICT-NEXT: threads.mlir:[[# @LINE + 3]]:
// STRICT-NOT:  remark:
func.func @split(%x: tensor<1000000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<1000000xf32> -> tensor<f32> combine graph.add
  return %y : tensor<f32>
}

func.func @tiled(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = graph.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func @small(%x: tensor<1000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<1000xf32> -> tensor<f32> combine graph.sub
  return %y : tensor<f32>
}
