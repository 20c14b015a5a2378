// RUN: terrace-opt %s --differentiate --split-input-file --verify-diagnostics

func.func @main(%x: f32) -> f32 {
  %y, %g = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return %g : f32
}

func.func private @f(%x: f32) -> f32 {
  // expected-error @below {{cannot differentiate `structured.generate`: it has no derivative rule}}
  %all = structured.generate (%i < 2) -> tensor<2xf32> {
    graph.yield %x : f32
  }
  %y = graph.extract %all[0] : tensor<2xf32>
  return %y : f32
}

// -----

// The derivative is not silently zero when a number comes back through its bits.
func.func @main(%x: f32) -> f32 {
  %y, %g = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return %g : f32
}

func.func private @f(%x: f32) -> f32 {
  %bits = graph.bitcast %x : f32 to i32
  %one = graph.constant 1 : i32
  %odd = graph.or %bits, %one : i32
  // expected-error @below {{cannot differentiate `graph.bitcast`: it has no derivative rule}}
  %y = graph.bitcast %odd : i32 to f32
  return %y : f32
}

// -----

// Nor when it comes back through memory.
func.func @main(%x: f32) -> f32 {
  %y, %g = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return %g : f32
}

func.func private @f(%x: f32) -> f32 {
  %cell = buffer.alloc [1] : memref<1xf32>
  // expected-error @below {{cannot differentiate `buffer.store`: it has no derivative rule}}
  buffer.store %x, %cell[0] : memref<1xf32>
  %y = buffer.load %cell[0] : memref<1xf32>
  return %y : f32
}

// -----

func.func @main(%x: f32) -> f32 {
  %y, %g = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return %g : f32
}

func.func private @f(%x: f32) -> f32 {
  // expected-error @below {{cannot differentiate @g: it has no `reverse` rule}}
  %y = autodiff.custom @g(%x) forward @rule : (f32) -> f32
  return %y : f32
}
func.func private @g(f32) -> f32
func.func private @rule(f32, f32, f32) -> f32

// -----

func.func @main(%x: f32) -> f32 {
  %y, %g = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return %g : f32
}

func.func private @f(%x: f32) -> f32 {
  // expected-error @below {{cannot differentiate @g, which has no body}}
  %y = call @g(%x) : (f32) -> f32
  return %y : f32
}
func.func private @g(f32) -> f32

// -----

func.func @main(%x: f32) -> f32 {
  %y, %g = autodiff.reverse @f(%x) wrt [0] : (f32) -> (f32, f32)
  return %g : f32
}

func.func private @f(%x: f32) -> f32 {
  // expected-error @below {{cannot differentiate @f, which is recursive}}
  %y = call @f(%x) : (f32) -> f32
  return %y : f32
}
