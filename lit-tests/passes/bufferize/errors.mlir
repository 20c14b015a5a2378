// RUN: terrace-opt %s --bufferize --split-input-file --verify-diagnostics

func.func @not_fused(%x: tensor<9xf32>) -> tensor<9xf32> {
  // expected-error @+1 {{cannot lower `graph.neg` to buffers}}
  %y = graph.neg %x : tensor<9xf32>
  return %y : tensor<9xf32>
}

// -----

func.func @recursive(%x: f32) -> f32 {
  // expected-error @+1 {{its function is recursive or has no body}}
  %y = call @recursive(%x) : (f32) -> f32
  return %y : f32
}
