module {
  func.func private @k(%arg0: index, %arg1: index) attributes {kernel.threads = 32 : i64} {
    %0 = kernel.shared : memref<512xf16>
    %1:4 = kernel.load_matrices %0[%arg1 * 8] transposed : memref<512xf16>
    return
  }
}
