// The gradient by x + iy is ∂f/∂x - i ∂f/∂y, as in JAX.

// RUN: terrace run %s --entry loss --grad 0 --input '1+2j' | FileCheck %s
// RUN: terrace run %s --entry loss --grad 0 --input '1+2j' --backend interp | FileCheck %s
// RUN: terrace compile %s --entry loss -o %t.terrace
// RUN: terrace run %t.terrace --grad 0 --input '1+2j' | FileCheck %s
// RUN: terrace run %s --entry both_modes --input '1+2j' --input 1j | FileCheck %s --check-prefix=MODES
// RUN: not terrace run %s --entry square --grad 0 --input 1 2>&1 | FileCheck %s --check-prefix=COMPLEX
// RUN: not terrace-opt %s --differentiate 2>&1 | FileCheck %s --check-prefix=UNSPLIT

// COMPLEX: a gradient needs one floating-point number as the result
// UNSPLIT: run `split-complex` first

!z = tensor<complex<f64>>

// CHECK: = 5.0
// CHECK: tensor<complex<f64>> = 2.0-4.0j
func.func @loss(%z: !z) -> tensor<f64> {
  %x = graph.real %z : tensor<f64>
  %y = graph.imag %z : tensor<f64>
  %xx = graph.mul %x, %x : tensor<f64>
  %loss = graph.fma %y, %y, %xx : tensor<f64>
  return %loss : tensor<f64>
}

func.func @square(%z: !z) -> !z {
  %square = graph.mul %z, %z : !z
  return %square : !z
}

func.func private @square_rule(%z: !z, %square: !z, %seed: !z) -> !z {
  %twice = graph.add %z, %z : !z
  %gradient = graph.mul %seed, %twice : !z
  return %gradient : !z
}

func.func private @square_by_rule(%z: !z) -> !z {
  %square = autodiff.custom @square(%z) reverse @square_rule : (!z) -> !z
  return %square : !z
}

// Each is the seed times 2z.
// MODES-COUNT-3: = -4.0+2.0j
func.func @both_modes(%z: !z, %seed: !z) -> (!z, !z, !z) {
  %0, %tangent = autodiff.forward @square(%z) wrt [0] tangents(%seed) : (!z, !z) -> (!z, !z)
  %1, %gradient = autodiff.reverse @square(%z) wrt [0] seeds(%seed) : (!z, !z) -> (!z, !z)
  %2, %by_rule = autodiff.reverse @square_by_rule(%z) wrt [0] seeds(%seed) : (!z, !z) -> (!z, !z)
  return %tangent, %gradient, %by_rule : !z, !z, !z
}
