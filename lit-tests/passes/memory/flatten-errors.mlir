// RUN: terrace-opt %s --flatten-buffers --split-input-file --verify-diagnostics

func.func @strided_root(%a: memref<4xf32, strided<[2], offset: ?>>) -> f32 {
  // expected-error @+1 {{strided buffer}}
  %x = buffer.load %a[1] : memref<4xf32, strided<[2], offset: ?>>
  return %x : f32
}

// -----

func.func @moving_view(%a: memref<8xf32>, %i: index) -> memref<4xf32> {
  // expected-error @+1 {{a view that is passed on}}
  %window = buffer.subview %a[%i] sizes [4] strides [1] : memref<8xf32> -> memref<4xf32>
  return %window : memref<4xf32>
}
