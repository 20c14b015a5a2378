// A Cholesky factor. The upper triangle is not read.
// at N=3 a=4,9,-7,1,3,8,0.5,-0.4,2
// at N=1 a=2
// at N=0 a=
func.func @f(%a: tensor<NxNxf64>) -> tensor<NxNxf64> {
  %l = graph.cholesky %a : tensor<NxNxf64>
  return %l : tensor<NxNxf64>
}

// -----
// A batch of Cholesky factors, and solves with them.
// at N=2 M=2 a=4,0,1,3,2,0,-0.5,1
func.func @f(%a: tensor<MxNxNxf64>, %b: tensor<MxNx3xf64>) -> tensor<MxNx3xf64> {
  %l = graph.cholesky %a : tensor<MxNxNxf64>
  %y = graph.triangular_solve %l, %b : tensor<MxNxNxf64>, tensor<MxNx3xf64>
  %x = graph.triangular_solve %l, %y transposed : tensor<MxNxNxf64>, tensor<MxNx3xf64>
  return %x : tensor<MxNx3xf64>
}

// -----
// The other kinds of solve.
// at N=3 M=2 a=2,0.3,-0.7,1,3,0.8,0.5,-0.4,-2
func.func @f(%a: tensor<NxNxf64>, %b: !m) -> !m {
  %w = graph.triangular_solve %a, %b upper : tensor<NxNxf64>, !m
  %x = graph.triangular_solve %a, %w unit_diagonal : tensor<NxNxf64>, !m
  %y = graph.triangular_solve %a, %x upper transposed unit_diagonal : tensor<NxNxf64>, !m
  return %y : !m
}

// -----
// The LU factors of a square, a tall and a wide matrix.
// at N=3 M=3 a=1,0.3,-0.7,0.2,3,0.8,2.5,-0.4,-4
// at N=3 M=2 a=1,0.3,0.2,3,2.5,-0.4
// at N=2 M=3 a=1,0.3,0.2,3,2.5,-0.4
func.func @f(%a: !m) -> !m {
  %factors, %pivots, %permutation = graph.lu %a : !m
  return %factors : !m
}

// -----
// A batch of LU factors.
// at N=2 a=1,0.3,2,3,2.5,-0.4,1,1
func.func @f(%a: tensor<Nx2x2xf64>) -> tensor<Nx2x2xf64> {
  %factors, %pivots, %permutation = graph.lu %a : tensor<Nx2x2xf64>
  return %factors : tensor<Nx2x2xf64>
}

// -----
// A sort by one tensor that carries another along.
// at N=5 M=3
// at N=0 M=3
func.func @f(%keys: !m, %values: !m) -> (!m, !m) {
  %k, %v = graph.sort %keys, %values along 0 : !m, !m precedes(%a: f64, %x: f64, %b: f64, %y: f64) {
    %greater = graph.compare gt, %a, %b : f64
    graph.yield %greater : i1
  }
  return %k, %v : !m, !m
}
