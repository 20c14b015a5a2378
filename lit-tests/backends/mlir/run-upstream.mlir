// REQUIRES: mlir
// RUN: %check-pass %s --check-tolerance=1e-5 --run-upstream='pipeline="linalg-fuse-elementwise-ops,canonicalize"'
// RUN: %check-pass %s --check-tolerance=1e-5 --pass-pipeline='run-upstream{pipeline="func.func(linalg-fold-unit-extent-dims,cse)"}'
// RUN: %check-pass %s --check-tolerance=1e-5 --run-upstream='pipeline="one-shot-bufferize{allow-return-allocs-from-loops},convert-linalg-to-affine-loops"'

// RUN: terrace-opt %s --run-upstream | FileCheck %s --check-prefix=KEPT
// KEPT: graph.contract
// RUN: terrace-opt %s --run-upstream='pipeline="one-shot-bufferize{allow-return-allocs-from-loops},convert-linalg-to-loops"' | FileCheck %s
// CHECK-NOT: graph.contract
// CHECK: buffer.store
// CHECK-NOT: graph.contract

// RUN: not terrace-opt %s --run-upstream='pipeline=no-such-pass' 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: MLIR cannot read the pipeline: 'no-such-pass' does not refer to a registered pass

func.func @main(%w: tensor<6x6xf32>, %xs: tensor<?x6xf32>, %start: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  %length = graph.dim %xs, 0 : tensor<?x6xf32>
  %first = graph.contract %w, %start batch [] x [] over [1] x [0] : (tensor<6x6xf32>, tensor<6xf32>) -> tensor<6xf32>
  %last = scan.scan %t to %length sequence(%x = %xs : tensor<?x6xf32>) state(%h = %start : tensor<6xf32>) {
    %sum = graph.add %h, %x : tensor<6xf32>
    %next = graph.tanh %sum : tensor<6xf32>
    scan.next %next : tensor<6xf32>
  }
  return %first, %last : tensor<6xf32>, tensor<6xf32>
}
