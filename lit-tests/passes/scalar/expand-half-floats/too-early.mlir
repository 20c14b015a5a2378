// RUN: terrace-opt %s --expand-half-floats --split-input-file --verify-diagnostics

func.func @upstream_arithmetic(%x: f16) -> f16 {
  // expected-error @+1 {{cannot expand the half-precision values of `arith.addf`}}
  %y = arith.addf %x, %x : f16
  return %y : f16
}
