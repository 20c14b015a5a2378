// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the matrix is not square: tensor<2x3xf32>}}
  %r:2 = graph.eigh %a : tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<3xf32>) {
  // expected-error @below {{tensor<3xf32> holds no matrix}}
  %r:2 = graph.qr %a : tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x2xf32>) {
  // expected-error @below {{there must be 2 operands, not 1}}
  %r:4 = graph.complex_lu %a : tensor<2x2xf32>
  return
}

// -----

func.func @f(%d: tensor<3xf32>, %b: tensor<2x1xf32>) {
  // expected-error @below {{the operands' shapes do not match: tensor<2x1xf32> needs tensor<2xf32>, not tensor<3xf32>}}
  %r:2 = graph.tridiagonal_solve %d, %d, %d, %b : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<2x1xf32>
  return
}
