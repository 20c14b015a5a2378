// A broadcast of a scalar.
// at N=2
// at N=0
func.func @f(%n: index, %m: index, %x: f64) -> !m {
  %r = graph.broadcast %x to [$n, $m] dims [] : f64 -> !m
  return %r : !m
}

// -----
// A broadcast of a tensor of rank 0.
func.func @f(%n: index, %m: index, %x: !s) -> !m {
  %r = graph.broadcast %x to [$n, $m] dims [] : !s -> !m
  return %r : !m
}

// -----
// A broadcast that adds dimensions and stretches one.
// at N=2
// at N=1 M=1
// at M=0
func.func @f(%n: index, %m: index, %x: tensor<Nx1xf64>) -> tensor<2xNx2xMxf64> {
  %r = graph.broadcast %x to [2, $n, 2, $m] dims [1, 3] : tensor<Nx1xf64> -> tensor<2xNx2xMxf64>
  return %r : tensor<2xNx2xMxf64>
}

// -----
// A reshape.
// at N=3 M=6
func.func @f(%m: index, %x: tensor<Nx2xf64>) -> !w {
  %r = graph.reshape %x to [$m] : tensor<Nx2xf64> -> !w
  return %r : !w
}

// -----
// A reshape that makes a size static.
func.func @f(%x: !v) -> tensor<5xf64> {
  %r = graph.reshape %x to [5] : !v -> tensor<5xf64>
  return %r : tensor<5xf64>
}

// -----
// A transpose that is not its own inverse.
func.func @f(%x: tensor<Nx2xMxf64>) -> tensor<MxNx2xf64> {
  %r = graph.transpose %x dims [2, 0, 1] : tensor<Nx2xMxf64> -> tensor<MxNx2xf64>
  return %r : tensor<MxNx2xf64>
}

// -----
// A reversal.
func.func @f(%x: !m) -> !m {
  %r = graph.reverse %x dims [1] : !m
  return %r : !m
}

// -----
// Padding of every kind.
// at N=3 M=8
// at N=0 M=3
func.func @f(%x: tensor<2xNxf64>, %fill: f64) -> tensor<3xMxf64> {
  %r = graph.pad %x with %fill low [1, 2] high [0, 1] interior [0, 1] : tensor<2xNxf64> -> tensor<3xMxf64>
  return %r : tensor<3xMxf64>
}

// -----
// A concatenation that repeats an operand.
// at N=2 M=7
// at N=0 M=3
func.func @f(%x: tensor<2xNxf64>, %y: tensor<2x3xf64>) -> tensor<2xMxf64> {
  %r = graph.concatenate %x, %y, %x along 1 : (tensor<2xNxf64>, tensor<2x3xf64>, tensor<2xNxf64>) -> tensor<2xMxf64>
  return %r : tensor<2xMxf64>
}

// -----
// Slices that overlap.
// at N=7 i=1
// at M=0 i=5
func.func @f(%m: index, %i: index, %x: !v) -> !w {
  %a = graph.slice %x[%i] sizes [$m] strides [2] : !v -> !w
  %b = graph.slice %x[1] sizes [$m] strides [1] : !v -> !w
  %r = graph.mul %a, %b : !w
  return %r : !w
}

// -----
// A clamped slice.
// at i=9
// at i=-4
func.func @f(%i: index, %x: !m) -> tensor<2x2xf64> {
  %r = graph.slice %x[%i, 1] clamped sizes [2, 2] strides [2, 1] : !m -> tensor<2x2xf64>
  return %r : tensor<2x2xf64>
}

// -----
// A strided update.
// at N=7 i=1
// at M=0 i=2
func.func @f(%i: index, %x: !v, %y: !w) -> !v {
  %r = graph.update %x[%i] strides [2] with %y : !w into !v
  return %r : !v
}

// -----
// A clamped update with a part of the target.
// at i=9
// at i=-1
func.func @f(%i: index, %x: !v) -> !v {
  %part = graph.slice %x[2] sizes [2] strides [1] : !v -> tensor<2xf64>
  %r = graph.update %x[%i] clamped strides [1] with %part : tensor<2xf64> into !v
  return %r : !v
}

// -----
// Extracts and an insert, at places that may be the same.
// at i=0
// at i=2
func.func @f(%i: index, %x: !m, %y: f64) -> !m {
  %a = graph.extract %x[%i, 1] : !m
  %b = graph.extract %x[2, 1] : !m
  %c = graph.fma %a, %b, %y : f64
  %r = graph.insert %x[%i, 1] with %c : !m
  return %r : !m
}

// -----
// A tensor from its elements.
func.func @f(%x: f64, %y: f64) -> tensor<2x2xf64> {
  %one = graph.constant 1.0 : f64
  %r = graph.from_elements %x, %y, %one, %x : tensor<2x2xf64>
  return %r : tensor<2x2xf64>
}

// -----
// Results that are arguments, repeats, constants and integers.
func.func @f(%x: !v, %unused: !w) -> (!v, !v, index, !v, f64) {
  %one = graph.constant 1.0 : f64
  %size = graph.dim %x, 0 : !v
  %y = graph.sin %x : !v
  return %x, %y, %size, %y, %one : !v, !v, index, !v, f64
}

// -----
// Operands whose sizes are known to different degrees.
// at M=10
func.func @f(%x: !v, %y: tensor<5xf64>) -> !w {
  %known = graph.reshape %x to [5] : !v -> tensor<5xf64>
  %product = graph.mul %known, %y : tensor<5xf64>
  %r = graph.concatenate %product, %x along 0 : (tensor<5xf64>, !v) -> !w
  return %r : !w
}
