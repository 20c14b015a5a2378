// RUN: %round-trip

// CHECK:      func.func @on_tensors(%arg0: tensor<?x4xf32>, %arg1: index, %arg2: f32)
// CHECK-NEXT:   %0 = structured.empty [%arg1, 4] : tensor<?x4xf32>
// CHECK-NEXT:   %1:2 = structured.generate (%arg3 < %arg1, reduce %arg4 < 4) ordered from(%arg2) -> (tensor<?xf32>, tensor<?x4xf32>) {
// CHECK-NEXT:     %2 = graph.extract %arg0[%arg3, %arg4] : tensor<?x4xf32>
// CHECK-NEXT:     graph.yield %2, %2 : f32, f32
// CHECK-NEXT:   } combine graph.add
func.func @on_tensors(%x: tensor<?x4xf32>, %n: index, %zero: f32) {
  %blank = structured.empty [%n, 4] : tensor<?x4xf32>
  %sums, %copy = structured.generate (%i < %n, reduce %j < 4) ordered from(%zero) -> (tensor<?xf32>, tensor<?x4xf32>) {
    %term = graph.extract %x[%i, %j] : tensor<?x4xf32>
    graph.yield %term, %term : f32, f32
  } combine graph.add
  return
}

// CHECK:      func.func @on_buffers(%arg0: memref<3x4xf32>, %arg1: memref<4xf32>, %arg2: f32)
// CHECK-NEXT:   structured.nest (%arg3 < 4) {
// CHECK-NEXT:     buffer.store %arg2, %arg1[%arg3] : memref<4xf32>
// CHECK-NEXT:     graph.yield
// CHECK-NEXT:   }
// CHECK-NEXT:   structured.nest (reduce %arg4 < 3, %arg5 < 4) from(%arg2) into(%arg1) {
// CHECK-NEXT:     %0 = buffer.load %arg0[%arg4, %arg5] : memref<3x4xf32>
// CHECK-NEXT:     graph.yield %0 : f32
// CHECK-NEXT:   } combine graph.add
func.func @on_buffers(%x: memref<3x4xf32>, %sums: memref<4xf32>, %zero: f32) {
  structured.nest (%j < 4) {
    buffer.store %zero, %sums[%j] : memref<4xf32>
    graph.yield
  }
  structured.nest (reduce %i < 3, %j < 4) from(%zero) into(%sums) {
    %term = buffer.load %x[%i, %j] : memref<3x4xf32>
    graph.yield %term : f32
  } combine graph.add
  return
}
