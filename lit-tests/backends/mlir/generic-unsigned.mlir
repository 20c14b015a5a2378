// Upstream's `arith` is signless, so no level may apply it to unsigned integers.
// REQUIRES: mlir
// RUN: %python %S/Inputs/levels.py %s
// RUN: %check-mlir %s

func.func @main(%x: tensor<?xui32>, %bytes: tensor<70xui8>, %seed: tensor<ui64>)
    -> (tensor<?xui32>, tensor<ui8>, tensor<70xf32>, tensor<ui64>) {
  %flipped = stablehlo.not %x : tensor<?xui32>
  %quotient = stablehlo.divide %flipped, %x : tensor<?xui32>
  %rest = stablehlo.remainder %flipped, %x : tensor<?xui32>
  %greater = stablehlo.maximum %quotient, %rest : tensor<?xui32>

  %high = stablehlo.not %bytes : tensor<70xui8>
  %zero = stablehlo.constant dense<0> : tensor<ui8>
  %most = stablehlo.reduce(%high init: %zero) applies stablehlo.maximum across dimensions = [0]
      : (tensor<70xui8>, tensor<ui8>) -> tensor<ui8>
  %floats = stablehlo.convert %high : (tensor<70xui8>) -> tensor<70xf32>

  %multiplier = stablehlo.constant dense<15241094284759029579> : tensor<ui64>
  %shift = stablehlo.constant dense<29> : tensor<ui64>
  %hash = scan.scan %t to 100 state(%h = %seed : tensor<ui64>) {
    %mixed = stablehlo.multiply %h, %multiplier : tensor<ui64>
    %top = stablehlo.shift_right_logical %mixed, %shift : tensor<ui64>
    %next = stablehlo.xor %mixed, %top : tensor<ui64>
    scan.next %next : tensor<ui64>
  }
  return %greater, %most, %floats, %hash : tensor<?xui32>, tensor<ui8>, tensor<70xf32>, tensor<ui64>
}
