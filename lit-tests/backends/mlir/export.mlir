// REQUIRES: mlir
// RUN: %check-mlir %s
// RUN: terrace compile %s --emit mlir -o - | mlir-opt | FileCheck %s
// RUN: not terrace compile %S/../../passes/effects/order.mlir --emit mlir -o - 2>&1 | FileCheck %s --check-prefix=EFFECT
// EFFECT: `effect.print` cannot be exported to upstream MLIR

// CHECK-LABEL: func.func @main(%arg0: tensor<4x4xf32>, %arg1: tensor<?x4xf32>
// CHECK:       scf.for
// CHECK:         linalg.generic {{.*}} iterator_types = ["parallel", "reduction"]
// CHECK:         math.tanh
// CHECK:         tensor.insert_slice
func.func @main(%w: tensor<4x4xf32>, %xs: tensor<?x4xf32>, %start: tensor<4xf32>) -> tensor<?x4xf32> {
  %length = graph.dim %xs, 0 : tensor<?x4xf32>
  %r:2 = scan.scan %t to %length sequence(%x = %xs : tensor<?x4xf32>) state(%h = %start : tensor<4xf32>)
      trace(tensor<?x4xf32>) {
    %mixed = graph.contract %w, %h batch [] x [] over [1] x [0] : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %sum = graph.add %mixed, %x : tensor<4xf32>
    %next = graph.tanh %sum : tensor<4xf32>
    scan.next %next : tensor<4xf32> emit %next : tensor<4xf32>
  }
  return %r#1 : tensor<?x4xf32>
}

func.func @wraps(%n: index) -> index {
  %far = graph.constant 200 : index
  %sum = graph.add %n, %far : index
  %narrow = graph.convert %sum : index to i8
  %back = graph.convert %narrow : i8 to index
  return %back : index
}

// Upstream leaves these undefined, so they must be guarded.
func.func @never_traps(%x: tensor<20xi8>, %y: tensor<20xi8>) -> (tensor<20xi8>, tensor<20xi8>) {
  %quotient = graph.div %x, %y : tensor<20xi8>
  %amount = graph.mul %y, %y : tensor<20xi8>
  %shifted = graph.shift_left %x, %amount : tensor<20xi8>
  return %quotient, %shifted : tensor<20xi8>, tensor<20xi8>
}
