// A matrix product.
// at M=3
// at M=0
func.func @f(%a: !m, %b: tensor<Mx2xf64>) -> tensor<Nx2xf64> {
  %r = graph.contract %a, %b batch [] x [] over [1] x [0]
      : (!m, tensor<Mx2xf64>) -> tensor<Nx2xf64>
  return %r : tensor<Nx2xf64>
}

// -----
// A product of a vector and a matrix.
func.func @f(%a: !v, %b: !m) -> !w {
  %r = graph.contract %a, %b batch [] x [] over [0] x [0]
      : (!v, !m) -> !w
  return %r : !w
}

// -----
// An inner product.
func.func @f(%a: !v, %b: !v) -> !s {
  %r = graph.contract %a, %b batch [] x [] over [0] x [0]
      : (!v, !v) -> !s
  return %r : !s
}

// -----
// An outer product.
func.func @f(%a: !v, %b: !w) -> !m {
  %r = graph.contract %a, %b batch [] x [] over [] x []
      : (!v, !w) -> !m
  return %r : !m
}

// -----
// A product with a tensor of rank 0.
func.func @f(%a: !s, %b: !v) -> !v {
  %r = graph.contract %a, %b batch [] x [] over [] x []
      : (!s, !v) -> !v
  return %r : !v
}

// -----
// Batched and summed dimensions, all out of order.
// at N=2 M=2
func.func @f(%a: tensor<2xNx3xMx1xf64>, %b: tensor<Mx1x4x2xNxf64>) -> tensor<Mx2x3x4xf64> {
  %r = graph.contract %a, %b batch [3, 0] x [0, 3] over [4, 1] x [1, 4]
      : (tensor<2xNx3xMx1xf64>, tensor<Mx1x4x2xNxf64>) -> tensor<Mx2x3x4xf64>
  return %r : tensor<Mx2x3x4xf64>
}

// -----
// A matrix times itself.
// at N=3
func.func @f(%a: tensor<NxNxf64>) -> tensor<NxNxf64> {
  %r = graph.contract %a, %a batch [] x [] over [0] x [1] : (tensor<NxNxf64>, tensor<NxNxf64>) -> tensor<NxNxf64>
  return %r : tensor<NxNxf64>
}

// -----
// A product of a dynamic size with a static one.
func.func @f(%a: !m, %b: tensor<3xf64>) -> !v {
  %r = graph.contract %a, %b batch [] x [] over [1] x [0] : (!m, tensor<3xf64>) -> !v
  return %r : !v
}

// -----
// A convolution in one dimension.
// at N=5 M=3
// at N=2 M=0
func.func @f(%x: tensor<2xNx2xf64>, %k: tensor<3x2x2xf64>) -> tensor<2xMx2xf64> {
  %r = graph.convolution %x, %k strides [1] dilations [1] groups 1
      : (tensor<2xNx2xf64>, tensor<3x2x2xf64>) -> tensor<2xMx2xf64>
  return %r : tensor<2xMx2xf64>
}

// -----
// A convolution with strides that leave a remainder, dilations and groups.
// at N=5 M=2
func.func @f(%x: tensor<1x3xNx4xf64>, %k: tensor<2x2x2x2xf64>) -> tensor<1x1xMx2xf64> {
  %r = graph.convolution %x, %k strides [1, 2] dilations [2, 1] groups 2
      : (tensor<1x3xNx4xf64>, tensor<2x2x2x2xf64>) -> tensor<1x1xMx2xf64>
  return %r : tensor<1x1xMx2xf64>
}

// -----
// A depthwise convolution with a multiplier.
// at N=2
func.func @f(%x: tensor<Nx4x2xf64>, %k: tensor<2x1x4xf64>) -> tensor<Nx2x4xf64> {
  %r = graph.convolution %x, %k strides [2] dilations [1] groups 2
      : (tensor<Nx4x2xf64>, tensor<2x1x4xf64>) -> tensor<Nx2x4xf64>
  return %r : tensor<Nx2x4xf64>
}
