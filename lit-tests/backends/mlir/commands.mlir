// REQUIRES: mlir
// RUN: terrace run %s --input '[1, 2, 3]' --input 1 | FileCheck %s
// RUN: mlir-opt %s --emit-bytecode -o %t.mlirbc
// RUN: terrace run %t.mlirbc --input '[1, 2, 3]' --input 1 | FileCheck %s
// CHECK: arr_0: tensor<f32> = 28.0

// RUN: terrace run %s --input '[1, 2, 3]' --input 1 --grad 0 | FileCheck %s --check-prefix=GRAD
// GRAD: arr_1: tensor<3xf32> = [4.0, 22.0, 12.0]

// What upstream leaves undefined is an error.
// RUN: not terrace run %s --input '[1, 2, 3]' --input 3 2>&1 | FileCheck %s --check-prefix=RANGE

// RUN: %python -c "import sys; open(sys.argv[2], 'wb').write(open(sys.argv[1], 'rb').read()[:90])" %t.mlirbc %t.cut
// RUN: not terrace run %t.cut 2>&1 | FileCheck %s --check-prefix=CUT
// CUT: error: cannot read {{.*}}.cut

func.func @main(%x: tensor<?xf32>, %i: index) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %square = linalg.dot ins(%x, %x : tensor<?xf32>, tensor<?xf32>) outs(%zero : tensor<f32>) -> tensor<f32>
  // RANGE: commands.mlir:21:13
  %chosen = tensor.extract %x[%i] : tensor<?xf32>
  %factor = tensor.from_elements %chosen : tensor<f32>
  %product = arith.mulf %square, %factor : tensor<f32>
  return %product : tensor<f32>
}
