// The QR factors and taus of a tall, a square and a wide matrix.
// at N=3 M=2
// at N=2 M=2
// at N=2 M=3
func.func @f(%a: !m) -> !m {
  %factors, %taus = graph.qr %a : !m
  return %factors : !m
}

// -----
// A batch of complex QR factorizations.
// at N=2
func.func @f(%x: tensor<Nx3x2xf64>, %y: tensor<Nx3x2xf64>) -> (tensor<Nx3x2xf64>, tensor<Nx3x2xf64>, tensor<Nx2xf64>, tensor<Nx2xf64>) {
  %r:4 = graph.qr %x, %y : tensor<Nx3x2xf64>, tensor<Nx3x2xf64>
  return %r#0, %r#1, %r#2, %r#3 : tensor<Nx3x2xf64>, tensor<Nx3x2xf64>, tensor<Nx2xf64>, tensor<Nx2xf64>
}

// -----
// Symmetric eigenvalues and eigenvectors. The upper triangle is not read.
// at N=3
// at N=0
func.func @f(%a: tensor<NxNxf64>) -> (!v, tensor<NxNxf64>) {
  %values, %vectors = graph.eigh %a vectors : tensor<NxNxf64>
  return %values, %vectors : !v, tensor<NxNxf64>
}

// -----
// Hermitian eigenvalues and eigenvectors.
func.func @f(%x: tensor<3x3xf64>, %y: tensor<3x3xf64>) -> (tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>) {
  %r:3 = graph.eigh %x, %y vectors : tensor<3x3xf64>, tensor<3x3xf64>
  return %r#0, %r#1, %r#2 : tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>
}

// -----
// Values without their vectors.
func.func @f(%a: tensor<3x3xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) {
  %h:2 = graph.eigh %a : tensor<3x3xf64>
  %s:3 = graph.svd %a : tensor<3x3xf64>
  %e:6 = graph.eig %a : tensor<3x3xf64>
  return %h#0, %s#0, %e#0 : tensor<3xf64>, tensor<3xf64>, tensor<3xf64>
}

// -----
// The SVD of a tall matrix.
func.func @f(%a: tensor<4x2xf64>) -> (tensor<2xf64>, tensor<4x2xf64>, tensor<2x2xf64>) {
  %r:3 = graph.svd %a vectors : tensor<4x2xf64>
  return %r#0, %r#1, %r#2 : tensor<2xf64>, tensor<4x2xf64>, tensor<2x2xf64>
}

// -----
// The SVD of a wide complex matrix.
func.func @f(%x: tensor<2x3xf64>, %y: tensor<2x3xf64>) -> (tensor<2xf64>, tensor<2x2xf64>, tensor<2x2xf64>, tensor<3x2xf64>) {
  %r:5 = graph.svd %x, %y vectors : tensor<2x3xf64>, tensor<2x3xf64>
  return %r#0, %r#1, %r#2, %r#4 : tensor<2xf64>, tensor<2x2xf64>, tensor<2x2xf64>, tensor<3x2xf64>
}

// -----
// The eigenvalues and both kinds of vectors of a matrix with a conjugate pair.
// at a=1,-2,0.3,1.5,0.7,0.4,-0.2,0.6,3
func.func @f(%a: tensor<3x3xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>) {
  %r:6 = graph.eig %a left right : tensor<3x3xf64>
  return %r#0, %r#1, %r#3, %r#4, %r#5 : tensor<3xf64>, tensor<3xf64>, tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>
}

// -----
// Complex LU factors.
// at N=3 M=2
// at N=2 M=3
func.func @f(%x: !m, %y: !m) -> (!m, !m) {
  %r:4 = graph.complex_lu %x, %y : !m, !m
  return %r#0, %r#1 : !m, !m
}

// -----
// A tridiagonal solve that swaps rows.
// at N=4 M=2 lower=9,2,0.5,-3 diagonal=1,2,-1.5,1
// at N=1 M=1 diagonal=2
// at N=0 M=2
func.func @f(%lower: !v, %diagonal: !v, %upper: !v, %rhs: !m) -> !m {
  %x, %singular = graph.tridiagonal_solve %lower, %diagonal, %upper, %rhs : !v, !v, !v, !m
  return %x : !m
}

// -----
// A complex tridiagonal solve.
// at N=3 M=2
func.func @f(%l: !v, %d: !v, %u: !v, %x: !m, %y: !m) -> (!m, !m) {
  %r:3 = graph.tridiagonal_solve %l, %u, %d, %l, %u, %d, %x, %y : !v, !v, !v, !v, !v, !v, !m, !m
  return %r#0, %r#1 : !m, !m
}
