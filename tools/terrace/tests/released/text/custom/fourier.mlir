module {
  func.func @transforms(%arg0: tensor<2x?xf32>, %arg1: index) -> tensor<2x?xf32> {
    %0:2 = graph.fft %arg0 along 1 half : tensor<2x?xf32>
    %1:2 = graph.fft %0#0, %0#1 along 0 inverse scaled : tensor<2x?xf32>, tensor<2x?xf32>
    %2 = graph.fft %1#0, %1#1 along 1 inverse half length [%arg1] : tensor<2x?xf32>, tensor<2x?xf32>
    return %2 : tensor<2x?xf32>
  }
  func.func @stablehlo(%arg0: tensor<3x8xf64>) -> tensor<3x5xcomplex<f64>> {
    %0 = stablehlo.fft %arg0, type = RFFT, length = [3, 8] : (tensor<3x8xf64>) -> tensor<3x5xcomplex<f64>>
    return %0 : tensor<3x5xcomplex<f64>>
  }
}
