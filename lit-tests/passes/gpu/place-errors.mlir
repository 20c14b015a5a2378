// RUN: terrace-opt %s --place-on-device --split-input-file --verify-diagnostics

// expected-error @below {{only buffers can be placed on the device; run `bufferize` first}}
func.func @tensors(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// -----

// expected-error @below {{run `bufferize` first}}
func.func @scalar_result(%x: memref<f32>) -> f32 {
  %v = buffer.load %x[] : memref<f32>
  return %v : f32
}

// -----

func.func @tensor_inside() {
  // expected-error @below {{run `bufferize` first}}
  %t = graph.constant dense<1.0> : tensor<4xf32>
  return
}

// -----

func.func @planned() -> memref<4xf32> {
  // expected-error @below {{this buffer already has a place on the host; run `plan-memory` later}}
  %y = buffer.output 0 : memref<4xf32>
  return %y : memref<4xf32>
}

// -----

func.func @copy(%x: memref<4xf32>) -> memref<4xf32> {
  %y = buffer.alloc [4] : memref<4xf32>
  // expected-error @below {{a kernel cannot hold this op; it needs what `expand-copies` leaves}}
  buffer.copy %x, %y : memref<4xf32> to memref<4xf32>
  return %y : memref<4xf32>
}
