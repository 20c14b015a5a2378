// A gather with repeats and indices out of range.
// at M=5 at=1,1,-3,4,2
// at M=0 at=
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>) -> tensor<Mx2x2xf64> {
  %r = graph.gather %x at %at axes [0] sizes [2, 2] : tensor<Nx3xf64>, tensor<Mxi32> -> tensor<Mx2x2xf64>
  return %r : tensor<Mx2x2xf64>
}

// -----
// A gather along two axes, with narrow and unsigned indices.
// at i=0,1,127,-128 j=4,18446744073709551615,0,9
func.func @f(%x: !m, %i: tensor<2x2xi8>, %j: tensor<2x2xui64>) -> tensor<2x2x1x2xf64> {
  %r = graph.gather %x at %i, %j axes [1, 0] sizes [1, 2] : !m, tensor<2x2xi8>, tensor<2x2xui64> -> tensor<2x2x1x2xf64>
  return %r : tensor<2x2x1x2xf64>
}

// -----
// A scatter that adds, with windows that overlap and stick out.
// at M=6 at=1,1,-1,4,2,70
// at M=0 at=
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>, %u: tensor<Mx2x2xf64>) -> tensor<Nx3xf64> {
  %r = graph.scatter %x at %at axes [0] with %u : (tensor<Nx3xf64>, tensor<Mxi32>, tensor<Mx2x2xf64>) -> tensor<Nx3xf64>
      combine graph.add
  return %r : tensor<Nx3xf64>
}

// -----
// A scatter that multiplies, with windows that overlap and stick out.
// at M=6 at=1,1,-1,4,2,70
// at M=0 at=
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>, %u: tensor<Mx2x2xf64>) -> tensor<Nx3xf64> {
  %r = graph.scatter %x at %at axes [0] with %u : (tensor<Nx3xf64>, tensor<Mxi32>, tensor<Mx2x2xf64>) -> tensor<Nx3xf64>
      combine graph.mul
  return %r : tensor<Nx3xf64>
}

// -----
// A scatter that keeps the maximum, with windows that overlap and stick out.
// at M=6 at=1,1,-1,4,2,70
// at M=0 at=
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>, %u: tensor<Mx2x2xf64>) -> tensor<Nx3xf64> {
  %r = graph.scatter %x at %at axes [0] with %u : (tensor<Nx3xf64>, tensor<Mxi32>, tensor<Mx2x2xf64>) -> tensor<Nx3xf64>
      combine graph.max
  return %r : tensor<Nx3xf64>
}

// -----
// A scatter that subtracts, with windows that overlap and stick out.
// at M=6 at=1,1,-1,4,2,70
// at M=0 at=
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>, %u: tensor<Mx2x2xf64>) -> tensor<Nx3xf64> {
  %r = graph.scatter %x at %at axes [0] with %u : (tensor<Nx3xf64>, tensor<Mxi32>, tensor<Mx2x2xf64>) -> tensor<Nx3xf64>
      combine graph.sub
  return %r : tensor<Nx3xf64>
}

// -----
// A scatter that overwrites.
// at M=6 at=1,1,-1,4,2,70
// at M=0 at=
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>, %u: tensor<Mx2x2xf64>) -> tensor<Nx3xf64> {
  %r = graph.scatter %x at %at axes [0] with %u : (tensor<Nx3xf64>, tensor<Mxi32>, tensor<Mx2x2xf64>) -> tensor<Nx3xf64>
      combine(%old: f64, %new: f64) {
    graph.yield %new : f64
  }
  return %r : tensor<Nx3xf64>
}

// -----
// A scatter whose combiner uses an outer value.
// at M=6 at=1,1,-1,4,2,70
func.func @f(%x: tensor<Nx3xf64>, %at: tensor<Mxi32>, %u: tensor<Mx2x2xf64>, %rate: f64) -> tensor<Nx3xf64> {
  %r = graph.scatter %x at %at axes [0] with %u : (tensor<Nx3xf64>, tensor<Mxi32>, tensor<Mx2x2xf64>) -> tensor<Nx3xf64>
      combine(%old: f64, %new: f64) {
    %next = graph.fma %old, %rate, %new : f64
    graph.yield %next : f64
  }
  return %r : tensor<Nx3xf64>
}

// -----
// A scatter that overwrites along two axes.
// at i=1,2,1,0 j=4,0,4,255
func.func @f(%x: !m, %i: tensor<4xi32>, %j: tensor<4xui8>, %u: tensor<4x1x1xf64>) -> !m {
  %r = graph.scatter %x at %i, %j axes [1, 0] with %u : (!m, tensor<4xi32>, tensor<4xui8>, tensor<4x1x1xf64>) -> !m
      combine(%old: f64, %new: f64) {
    graph.yield %new : f64
  }
  return %r : !m
}

// -----
// A scatter into two targets.
// at at=3,0,3
func.func @f(%x: !v, %y: !v, %at: tensor<Mxi32>, %u: tensor<Mx1xf64>) -> (!v, !v) {
  %p, %q = graph.scatter %x, %y at %at axes [0] with %u, %u
      : (!v, !v, tensor<Mxi32>, tensor<Mx1xf64>, tensor<Mx1xf64>) -> (!v, !v) combine(%a: f64, %b: f64, %c: f64, %d: f64) {
    %sum = graph.add %b, %c : f64
    %product = graph.mul %a, %d : f64
    graph.yield %sum, %product : f64, f64
  }
  return %p, %q : !v, !v
}
