module {
  func.func @on_tensors(%arg0: tensor<?x4xf32>, %arg1: index, %arg2: f32) {
    %0 = structured.empty [%arg1, 4] : tensor<?x4xf32>
    %1:2 = structured.generate (%arg3 < %arg1, reduce %arg4 < 4) ordered from(%arg2) -> (tensor<?xf32>, tensor<?x4xf32>) {
      %2 = graph.extract %arg0[%arg3, %arg4] : tensor<?x4xf32>
      graph.yield %2, %2 : f32, f32
    } combine graph.add
    return
  }
  func.func @on_buffers(%arg0: memref<3x4xf32>, %arg1: memref<4xf32>, %arg2: f32) {
    structured.nest (%arg3 < 4) {
      buffer.store %arg2, %arg1[%arg3] : memref<4xf32>
      graph.yield
    }
    structured.nest (reduce %arg4 < 3, %arg5 < 4) from(%arg2) into(%arg1) {
      %0 = buffer.load %arg0[%arg4, %arg5] : memref<3x4xf32>
      graph.yield %0 : f32
    } combine graph.add
    return
  }
}

// -----
module {
  func.func @appends(%arg0: i32) -> tensor<?xi32> {
    %0 = graph.constant 1 : index
    %1 = graph.constant 4 : index
    %2 = structured.empty [%0] : tensor<?xi32>
    %3 = scan.while state(%arg1 = %2 : tensor<?xi32>) {
      %4 = graph.dim %arg1, 0 : tensor<?xi32>
      %5 = graph.compare lt, %4, %1 : index
      scan.yield %5 : i1
    } do(%arg2) {
      %6 = graph.dim %arg2, 0 : tensor<?xi32>
      %7 = graph.insert %arg2[%6 - 1] with %arg0 : tensor<?xi32>
      %8 = graph.add %6, %0 : index
      %9 = structured.resize %7 to %8 : tensor<?xi32>
      scan.yield %9 : tensor<?xi32>
    }
    %10 = graph.constant 3 : index
    %11 = structured.resize %3 to %10 : tensor<?xi32>
    return %11 : tensor<?xi32>
  }
}
