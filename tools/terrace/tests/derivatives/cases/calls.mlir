// A function that is called twice, with an integer among its arguments and results.
// at k=3
func.func private @g(%k: i32, %x: !v, %y: !v) -> (!v, i32) {
  %sine = graph.sin %x : !v
  %r = graph.mul %sine, %y : !v
  return %r, %k : !v, i32
}
func.func @f(%x: !v, %y: !v, %k: i32) -> !v {
  %a, %j = call @g(%k, %x, %y) : (i32, !v, !v) -> (!v, i32)
  %r, %i = call @g(%j, %a, %x) : (i32, !v, !v) -> (!v, i32)
  return %r : !v
}

// -----
// Ops of `arith` and `math`.
func.func @f(%x: f64, %y: f64) -> f64 {
  %product = arith.mulf %x, %y : f64
  %e = math.exp %product : f64
  %r = arith.subf %e, %x : f64
  return %r : f64
}

// -----
// Ops of StableHLO.
func.func @f(%x: tensor<3xf64>, %y: tensor<3xf64>) -> tensor<3xf64> {
  %product = stablehlo.multiply %x, %y : tensor<3xf64>
  %r = stablehlo.tanh %product : tensor<3xf64>
  return %r : tensor<3xf64>
}

// -----
// Functions that the import builds from others, at points where those have kinks.
// at x=0,0.4,-0.6
func.func @f(%x: tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) {
  %sinh = chlo.sinh %x : tensor<3xf64> -> tensor<3xf64>
  %asinh = chlo.asinh %sinh : tensor<3xf64> -> tensor<3xf64>
  %atanh = chlo.atanh %asinh : tensor<3xf64> -> tensor<3xf64>
  %erf_inv = chlo.erf_inv %atanh : tensor<3xf64> -> tensor<3xf64>
  %cosh = chlo.cosh %erf_inv : tensor<3xf64> -> tensor<3xf64>
  %lgamma = chlo.lgamma %cosh : tensor<3xf64> -> tensor<3xf64>
  %digamma = chlo.digamma %cosh : tensor<3xf64> -> tensor<3xf64>
  return %erf_inv, %lgamma, %digamma : tensor<3xf64>, tensor<3xf64>, tensor<3xf64>
}

// -----
// The greatest elements.
func.func @f(%x: tensor<2x3xf64>) -> tensor<2x2xf64> {
  %r, %where = chlo.top_k(%x, k = 2) : tensor<2x3xf64> -> (tensor<2x2xf64>, tensor<2x2xi32>)
  return %r : tensor<2x2xf64>
}

// -----
// A shift whose gradient is stopped, and which cancels.
func.func @f(%x: f64, %y: f64) -> f64 {
  %larger = graph.max %x, %y : f64
  %shift = autodiff.stop_gradient %larger : f64
  %a = graph.sub %x, %shift : f64
  %b = graph.sub %y, %shift : f64
  %p = graph.exp %a : f64
  %q = graph.exp %b : f64
  %sum = graph.add %p, %q : f64
  %log = graph.log %sum : f64
  %r = graph.add %log, %shift : f64
  return %r : f64
}

// -----
// Custom rules, in a loop.
// at N=4 y=0.3,-0.5,0.1
func.func private @g(%i: index, %x: !w, %y: !w) -> !w {
  %e = graph.exp %x : !w
  %r = graph.mul %e, %y : !w
  %stopped = autodiff.stop_gradient %r : !w
  return %stopped : !w
}
func.func private @g_forward(%i: index, %x: !w, %y: !w, %r: !w, %dx: !w, %dy: !w) -> !w {
  %e = graph.exp %x : !w
  %by_x = graph.mul %r, %dx : !w
  %dr = graph.fma %e, %dy, %by_x : !w
  return %dr : !w
}
func.func private @g_reverse(%i: index, %x: !w, %y: !w, %r: !w, %dr: !w) -> (!w, !w) {
  %e = graph.exp %x : !w
  %dx = graph.mul %r, %dr : !w
  %dy = graph.mul %e, %dr : !w
  return %dx, %dy : !w, !w
}
func.func @f(%n: index, %x: !w, %y: !w) -> !w {
  %r = scan.for %i = 0 to $n state(%s = %x : !w) {
    %next = autodiff.custom @g(%i, %s, %y) forward @g_forward reverse @g_reverse : (index, !w, !w) -> !w
    scan.yield %next : !w
  }
  return %r : !w
}

// -----
// Steps of gradient descent, so requests inside a loop.
func.func private @loss(%x: f64, %y: f64) -> f64 {
  %sine = graph.sin %x : f64
  %r = graph.mul %sine, %y : f64
  return %r : f64
}
func.func @f(%n: index, %x: f64, %rate: f64) -> f64 {
  %r = scan.for %i = 0 to $n state(%s = %x : f64) {
    %y, %slope = autodiff.reverse @loss(%s, %rate) wrt [0] : (f64, f64) -> (f64, f64)
    %z, %change = autodiff.forward @loss(%s, %x) wrt [1] tangents(%slope) : (f64, f64, f64) -> (f64, f64)
    %next = graph.fma %change, %rate, %s : f64
    scan.yield %next : f64
  }
  return %r : f64
}
