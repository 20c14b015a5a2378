module {
  buffer.global @counts = dense<0> : tensor<2xi64>
  func.func @storage(%arg0: index) -> memref<4xf32> {
    %0 = buffer.alloc [%arg0, 2] : memref<?x2xf32>
    %1 = buffer.constant dense<[1, 2]> : tensor<2xi8>
    %2 = buffer.get_global @counts : memref<2xi64>
    %3 = buffer.arena : memref<128xi8>
    %4 = buffer.view %3[64] : memref<16xf32>
    %5 = buffer.output 0 : memref<4xf32>
    return %5 : memref<4xf32>
  }
  func.func @views(%arg0: memref<?x8xf32>, %arg1: index) {
    %0 = buffer.dim %arg0, 0 : memref<?x8xf32>
    %1 = buffer.subview %arg0[%arg1, 1] sizes [2, 3] strides [1, 2] : memref<?x8xf32> -> memref<2x3xf32, strided<[8, 2], offset: ?>>
    %2 = buffer.reshape %arg0 to [%0 * 8] : memref<?x8xf32> -> memref<?xf32>
    %3 = buffer.flatten %arg0[%arg1 * 8] : memref<?x8xf32>
    return
  }
  func.func @accesses(%arg0: memref<8xf32>, %arg1: memref<8xf32>, %arg2: index) {
    %0 = buffer.load %arg0[%arg2] : memref<8xf32>
    %1 = buffer.load %arg0[%arg2 + 4] : memref<8xf32> as vector<4xi32>
    buffer.store %1, %arg1[0] : memref<8xf32>
    buffer.copy %arg0, %arg1 : memref<8xf32> to memref<8xf32>
    buffer.contract [2, 4] %arg0 by [4, 1], %arg0 by [0, 1] into %arg1 by [1, 0] : memref<8xf32>
    return
  }
  func.func @dynamic_storage(%arg0: memref<?xi8>, %arg1: index) -> memref<2x?xf32> {
    %0 = buffer.view %arg0[%arg1 * 64] sizes(%arg1, %arg1) : memref<?x3x?xf32>
    %1 = buffer.output 0 sizes(%arg1) : memref<2x?xf32>
    return %1 : memref<2x?xf32>
  }
  func.func @assignments() {
    %0 = buffer.read_global @counts : tensor<2xi64>
    buffer.write_global %0, @counts : tensor<2xi64>
    return
  }
}

// -----
module {
  func.func @main(%arg0: memref<64xf32>) -> memref<64xf32> {
    %0 = buffer.alloc [64] : memref<64xf32>
    %1 = buffer.alloc [64] : memref<64xf32>
    host.probe 0
    structured.nest (%arg1 < 64) {
      %2 = buffer.load %arg0[%arg1] : memref<64xf32>
      buffer.store %2, %1[%arg1] : memref<64xf32>
      graph.yield
    }
    host.probe 0 ends
    buffer.apply exp %1[64] : memref<64xf32>
    host.probe 1
    structured.nest (%arg2 < 64) {
      %3 = buffer.load %1[%arg2] : memref<64xf32>
      buffer.store %3, %0[%arg2] : memref<64xf32>
      graph.yield
    }
    host.probe 1 ends
    return %0 : memref<64xf32>
  }
}

// -----
module {
  func.func @main(%arg0: memref<64x64xf32>) -> memref<64x64xf32> {
    %0 = buffer.alloc [64, 64] : memref<64x64xf32>
    %1 = buffer.alloc [768] : memref<768xi8>
    buffer.call "cholesky_f32"[1, 64, 768](%arg0 : memref<64x64xf32>) into(%0, %1 : memref<64x64xf32>, memref<768xi8>) means @host0
    return %0 : memref<64x64xf32>
  }
  host.func @host0(%arg0: tensor<64x64xf32>) {
    %0 = graph.cholesky %arg0 : tensor<64x64xf32>
    scan.yield %0 : tensor<64x64xf32>
  }
}

// -----
module {
  func.func @main(%arg0: memref<f32>, %arg1: memref<i1>) -> memref<?xf32> {
    %0 = arith.constant 2 : index
    %1 = arith.constant 1 : index
    %2 = arith.constant false
    %3 = arith.constant 0 : index
    %4 = arith.constant 16 : index
    %5 = buffer.load %arg1[] : memref<i1>
    %6 = buffer.alloc [%4] : memref<?xf32>
    %7 = buffer.alloc [] : memref<f32>
    buffer.copy %arg0, %7 : memref<f32> to memref<f32>
    %8:3 = scan.while state(%arg2 = %3 : index, %arg3 = %2 : i1, %arg4 = %6 : memref<?xf32>) {
      %9 = graph.not %arg3 : i1
      scan.yield %9 : i1
    } do(%arg5, %arg6, %arg7) {
      %10 = buffer.dim %arg7, 0 : memref<?xf32>
      %11:2 = scan.while state(%arg8 = %arg5 : index, %arg9 = %arg6 : i1) {
        %12 = graph.not %arg9 : i1
        %13 = graph.compare lt, %arg8, %10 : index
        %14 = graph.and %12, %13 : i1
        scan.yield %14 : i1
      } do(%arg10, %arg11) {
        %15 = buffer.reshape %7 to [1] : memref<f32> -> memref<1xf32>
        %16 = buffer.subview %arg7[%arg10] sizes [1] strides [1] : memref<?xf32> -> memref<1xf32>
        buffer.copy %15, %16 : memref<1xf32> to memref<1xf32>
        %17 = graph.add %arg10, %1 : index
        scan.yield %17, %5 : index, i1
      }
      %18 = graph.mul %10, %0 : index
      %19 = graph.select %11#1, %11#0, %18 : index
      %20 = buffer.resize %arg7 to %19 : memref<?xf32>
      scan.yield %11#0, %11#1, %20 : index, i1, memref<?xf32>
    }
    %21 = buffer.dim %8#2, 0 : memref<?xf32>
    %22 = buffer.alloc [%21] : memref<?xf32>
    buffer.copy %8#2, %22 : memref<?xf32> to memref<?xf32>
    return %22 : memref<?xf32>
  }
}

// -----
module {
  func.func @main(%arg0: tensor<64x64xf32>) -> tensor<64x64xf32> {
    %0 = buffer.routine "cholesky_f32"[1, 64, 768](%arg0) sizes [64, 64] scratch [768] means @host0 : (tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }
  host.func @host0(%arg0: tensor<64x64xf32>) {
    %0 = graph.cholesky %arg0 : tensor<64x64xf32>
    scan.yield %0 : tensor<64x64xf32>
  }
}

// -----
module {
  func.func @masked(%arg0: memref<?xf32>, %arg1: index, %arg2: index) {
    %0 = buffer.load_first %arg2 of %arg0[%arg1] : memref<?xf32> as vector<16xf32>
    buffer.store_first %arg2 of %0, %arg0[%arg1 + 1] : memref<?xf32>
    return
  }
}
