// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --block-transposes --vectorize -o /dev/null 2> %t
// RUN: FileCheck %s < %t
// RUN: grep -c ^remark: %t | grep -x 3
// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --vectorize=reassociate=false -o /dev/null 2>&1 | FileCheck %s --check-prefix=STRICT

// A target without vectors is no news.
// RUN: terrace-opt %s --remarks --set-target=vector-bytes=0 --fuse --bufferize --vectorize -o /dev/null 2>&1 | not grep remark

// CHECK:      remark: this loop is not vectorized: the positions of its elements are computed one by one
// CHECK-NEXT: vectors.mlir:[[# @LINE + 2]]:
func.func @gather(%x: tensor<100xf32>, %at: tensor<100000xi32>, %last: index) -> tensor<100000xf32> {
  %y = structured.generate (%i < 100000) -> tensor<100000xf32> {
    %integer = graph.extract %at[%i] : tensor<100000xi32>
    %wanted = graph.convert %integer : i32 to index
    %j = graph.min %wanted, %last : index
    %element = graph.extract %x[%j] : tensor<100xf32>
    graph.yield %element : f32
  }
  return %y : tensor<100000xf32>
}

// CHECK:      remark: this loop is not vectorized: its elements are not side by side in memory
// CHECK-NEXT: vectors.mlir:[[# @LINE + 2]]:
func.func @strided(%x: memref<200000xf64>, %y: memref<200000xf64>) {
  structured.nest (%i < 100000) {
    %element = buffer.load %x[%i * 2] : memref<200000xf64>
    buffer.store %element, %y[%i * 2] : memref<200000xf64>
    graph.yield
  }
  return
}

// CHECK:      remark: this loop is not vectorized: it holds `scan.if`
// CHECK-NEXT: vectors.mlir:[[# @LINE + 2]]:
func.func @branch(%x: tensor<100000xf32>, %c: tensor<100000xi1>, %other: f32) -> tensor<100000xf32> {
  %y = structured.generate (%i < 100000) -> tensor<100000xf32> {
    %is_taken = graph.extract %c[%i] : tensor<100000xi1>
    %chosen = scan.if %is_taken -> f32 {
      %element = graph.extract %x[%i] : tensor<100000xf32>
      scan.yield %element : f32
    } else {
      scan.yield %other : f32
    }
    graph.yield %chosen : f32
  }
  return %y : tensor<100000xf32>
}

// STRICT:      remark: this loop is not vectorized: strict floating point keeps its terms in order
// STRICT-NEXT: vectors.mlir:[[# @LINE + 2]]:
func.func @sum(%x: tensor<100000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<100000xf32> -> tensor<f32> combine graph.add
  return %y : tensor<f32>
}

func.func @in_squares(%x: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %y = graph.transpose %x dims [1, 0] : tensor<512x512xf32> -> tensor<512x512xf32>
  return %y : tensor<512x512xf32>
}

func.func @small(%x: tensor<1000xf32>, %start: f32) -> tensor<f32> {
  %y = graph.reduce %x from %start over [0] : tensor<1000xf32> -> tensor<f32> combine graph.sub
  return %y : tensor<f32>
}
