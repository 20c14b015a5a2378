// RUN: terrace-opt %s --convert-graph-to-arith --verify-diagnostics

func.func @left_over(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{cannot lower `graph.neg`}}
  %y = graph.neg %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
