module {
  func.func @parts(%arg0: tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f64>> {
    %0 = graph.real %arg0 : tensor<?xf32>
    %1 = graph.imag %arg0 : tensor<?xf32>
    %2 = graph.complex %1, %0 : tensor<?xcomplex<f32>>
    %3 = graph.convert %2 : tensor<?xcomplex<f32>> to tensor<?xcomplex<f64>>
    return %3 : tensor<?xcomplex<f64>>
  }
  func.func @constants() {
    %0 = graph.constant (-1.000000e+00,0x7F800000) : complex<f32>
    %1 = graph.constant dense<(1.000000e+00,2.000000e+00)> : tensor<3xcomplex<f64>>
    %2 = graph.constant dense<[(1.000000e+00,-2.000000e+00), (-0.000000e+00,4.000000e+00)]> : tensor<2xcomplex<f32>>
    %3 = graph.constant dense<[(1.000000e+00,2.000000e+00), (0.000000e+00,-2.000000e+00)]> : tensor<2xcomplex<f32>>
    return
  }
}
// -----
module {
  func.func @made(%arg0: tensor<2xf32>, %arg1: tensor<?xf32>, %arg2: tensor<2x2xf32> {terrace.complex}) {
    %0 = stablehlo.complex %arg0, %arg0 : tensor<2xcomplex<f32>>
    %1 = stablehlo.complex %arg0, %arg1 : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xcomplex<f32>>
    %2 = chlo.broadcast_complex %arg0, %arg1 : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xcomplex<f32>>
    effect.print "pairs"(%arg2) {terrace.complex = array<i64: 0>} : tensor<2x2xf32>
    return
  }
}
