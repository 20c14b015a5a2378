module {
  func.func private @k0(%arg0: index, %arg1: index, %arg2: memref<64xf32>, %arg3: memref<f32>, %arg4: f32) attributes {kernel.threads = 64 : i64} {
    %0 = kernel.shared : memref<64xf32>
    %1 = buffer.load %arg2[%arg1] : memref<64xf32>
    %2 = kernel.shuffle %1 xor 16 : f32
    buffer.store %2, %0[%arg1] : memref<64xf32>
    kernel.barrier
    %3 = arith.constant dense<0> : vector<2xi16>
    %4:4 = kernel.mma f16 [%3, %3, %3, %3] x [%3, %3] + [%1, %1, %1, %1]
    return
  }
  func.func @main(%arg0: memref<64xf32>) -> memref<f32> {
    %0 = buffer.arena {device} : memref<320xi8>
    %1 = buffer.view %0[0] : memref<64xf32>
    %2 = buffer.view %0[256] : memref<f32>
    %3 = arith.constant 2.000000e+00 : f32
    kernel.upload %arg0, %1 : memref<64xf32>
    kernel.launch %arg1 to 2, %arg2 to 32 {
      scan.yield
    }
    kernel.launch_func @k0[1](%1, %2, %3) : memref<64xf32>, memref<f32>, f32
    %4 = kernel.read %2 : memref<f32>
    %5 = buffer.output 0 : memref<f32>
    kernel.download %2, %5 : memref<f32>
    return %5 : memref<f32>
  }
}

// -----
module {
  func.func @main(%arg0: memref<?xf32>) {
    %0 = kernel.mirror %arg0 : memref<?xf32>
    kernel.upload %arg0, %0 : memref<?xf32>
    return
  }
}
