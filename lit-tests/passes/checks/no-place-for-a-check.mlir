// RUN: terrace-opt %s --insert-checks --split-input-file --verify-diagnostics

func.func @indirect(%x: tensor<4xf32>, %at: tensor<4xindex>) -> tensor<4xf32> {
  %y = structured.generate (%i < 4) -> tensor<4xf32> {
    %j = graph.extract %at[%i] : tensor<4xindex>
    // expected-error @+1 {{cannot prove that this is in range}}
    %v = graph.extract %x[%j] : tensor<4xf32>
    graph.yield %v : f32
  }
  return %y : tensor<4xf32>
}

// -----

func.func @combiner(%next: tensor<4xindex>, %start: index) -> tensor<index> {
  %last = graph.reduce %next from %start over [0] : tensor<4xindex> -> tensor<index> combine(%a: index, %b: index) {
    // expected-error @+1 {{cannot prove that this is in range}}
    %v = graph.extract %next[%a] : tensor<4xindex>
    graph.yield %v : index
  }
  return %last : tensor<index>
}
