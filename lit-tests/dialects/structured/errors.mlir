// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @below {{a reduced dimension needs an initial value}}
  %y = structured.generate (reduce %i < 4) -> tensor<f32> {
    graph.yield %x : f32
  }
  return
}

// -----

func.func @f(%x: f32, %m: memref<4xf32>) {
  // expected-error @below {{has no effects}}
  %y = structured.generate (%i < 4) -> tensor<4xf32> {
    buffer.store %x, %m[%i] : memref<4xf32>
    graph.yield %x : f32
  }
  return
}

// -----

func.func @f(%x: f32, %m: memref<3xf32>) {
  // expected-error @below {{memref<3xf32> cannot hold tensor<4xf32>}}
  structured.nest (%i < 4, reduce %j < 4) from(%x) into(%m) {
    graph.yield %x : f32
  } combine graph.add
  return
}
