// RUN: terrace-opt %s --expand-half-floats --split-input-file --verify-diagnostics

func.func @upstream_arithmetic(%x: f16) -> f16 {
  // expected-error @+1 {{cannot expand the half-precision values of `arith.addf`}}
  %y = arith.addf %x, %x : f16
  return %y : f16
}

// -----

func.func @tensor(%x: f16) -> tensor<2xf16> {
  // expected-error @+1 {{cannot expand the half-precision values of `graph.from_elements`}}
  %y = graph.from_elements %x, %x : tensor<2xf16>
  return %y : tensor<2xf16>
}

// -----

func.func @generated(%x: bf16) -> tensor<2xbf16> {
  %y = structured.generate (%i < 2) -> tensor<2xbf16> {
    // expected-error @+1 {{cannot expand the half-precision values of `graph.yield`}}
    graph.yield %x : bf16
  }
  return %y : tensor<2xbf16>
}

// -----

func.func @reduced(%x: memref<3xf16>, %start: f16, %sum: memref<f16>) {
  // expected-error @+1 {{cannot expand the half-precision values of `structured.nest`}}
  structured.nest (reduce %i < 3) from(%start) into(%sum) {
    %v = buffer.load %x[%i] : memref<3xf16>
    graph.yield %v : f16
  } combine graph.add
  return
}
