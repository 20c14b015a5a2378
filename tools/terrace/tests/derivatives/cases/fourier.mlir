// Complex transforms, along each dimension and in each direction.
// at N=3 M=4
// at N=1 M=0
func.func @f(%x: tensor<NxMxf64>, %y: tensor<NxMxf64>) -> (tensor<NxMxf64>, tensor<NxMxf64>) {
  %a:2 = graph.fft %x, %y along 0 : tensor<NxMxf64>, tensor<NxMxf64>
  %p = graph.mul %a#0, %a#1 : tensor<NxMxf64>
  %b:2 = graph.fft %p, %a#1 along 1 inverse scaled : tensor<NxMxf64>, tensor<NxMxf64>
  return %b#0, %b#1 : tensor<NxMxf64>, tensor<NxMxf64>
}

// -----
// The whole spectrum of a real signal, of which one part is used.
// at N=5
func.func @f(%x: tensor<Nxf64>) -> tensor<Nxf64> {
  %a:2 = graph.fft %x along 0 inverse : tensor<Nxf64>
  return %a#1 : tensor<Nxf64>
}

// -----
// Half a spectrum and back, at even and odd lengths. The ignored imaginary parts are not zero.
// at N=6 M=4
// at N=5 M=3
// at N=1 M=1
func.func @f(%x: tensor<Nx2xf64>, %y: tensor<Mx2xf64>, %n: index) -> (tensor<Nx2xf64>, tensor<Mx2xf64>) {
  %a:2 = graph.fft %x along 0 half : tensor<Nx2xf64>
  %p = graph.mul %a#0, %y : tensor<Mx2xf64>
  %s = graph.fft %a#1, %p along 0 inverse half scaled length [$n] : tensor<Mx2xf64>, tensor<Mx2xf64>
  return %s, %a#1 : tensor<Nx2xf64>, tensor<Mx2xf64>
}
