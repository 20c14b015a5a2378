// Large enough for a build with faer to call it.
func.func @main(%matrix: tensor<64x64xf64>) -> tensor<64x64xf64> {
  %factor = graph.cholesky %matrix : tensor<64x64xf64>
  return %factor : tensor<64x64xf64>
}
