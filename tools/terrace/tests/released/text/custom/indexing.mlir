module {
  func.func @f(%arg0: memref<9xf32>, %arg1: memref<9xf32>, %arg2: memref<5xi32>, %arg3: memref<5x1xf32>, %arg4: i1) {
    buffer.sort %arg0 into %arg1 along 0 : memref<9xf32> precedes(%arg5: f32, %arg6: f32) {
      %0 = graph.compare lt, %arg5, %arg6 : f32
      graph.yield %0 : i1
    }
    buffer.scatter %arg0 at %arg2 axes [0] with %arg3 : memref<9xf32>, memref<5xi32>, memref<5x1xf32> combine graph.add
    %1 = kernel.ballot %arg4
    kernel.atomic smax %1, %arg2[1] : memref<5xi32>
    return
  }
}
