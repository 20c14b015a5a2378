// RUN: terrace-opt %s --insert-bounds-checks --split-input-file --verify-diagnostics

func.func @constant(%which: i1, %a: memref<2xf32>, %x: f32) {
  %fixed = buffer.constant dense<1.0> : tensor<2xf32>
  %chosen = scan.if %which -> memref<2xf32> {
    scan.yield %a : memref<2xf32>
  } else {
    scan.yield %fixed : memref<2xf32>
  }
  // expected-error @+1 {{may write to a constant}}
  buffer.store %x, %chosen[0] : memref<2xf32>
  return
}

// -----

func.func @carried(%a: memref<2xf32>) {
  // expected-error @+1 {{cannot carry a buffer that its body allocates}}
  %last = scan.for %i = 0 to 3 state(%s = %a : memref<2xf32>) {
    %fresh = buffer.alloc [2] : memref<2xf32>
    scan.yield %fresh : memref<2xf32>
  }
  return
}

// -----

func.func @address(%a: memref<2xf32>) {
  // expected-error @+1 {{`buffer.flatten` cannot be checked}}
  %flat = buffer.flatten %a[100] : memref<2xf32>
  return
}

// -----

func.func @nest(%a: memref<2xf32>, %x: f32) {
  // expected-error @+1 {{`structured.nest` cannot be checked}}
  structured.nest (%i < 2) {
    buffer.store %x, %a[%i] : memref<2xf32>
    graph.yield
  }
  return
}

// -----

func.func @recursive(%a: memref<2xf32>) {
  // expected-error @+1 {{unless it is inlined}}
  call @recursive(%a) : (memref<2xf32>) -> ()
  return
}

// -----

func.func @strided(%a: memref<2xf32, strided<[2], offset: ?>>) -> f32 {
  // expected-error @+1 {{an argument must be contiguous}}
  %x = buffer.load %a[0] : memref<2xf32, strided<[2], offset: ?>>
  return %x : f32
}
