// A recurrent layer.
// at N=5 M=2
// at N=9
// at N=1
// at N=0
func.func @f(%n: index, %m: index, %xs: !m, %weights: tensor<MxMxf64>, %start: !w) -> (!w, !m) {
  %last, %trace = scan.scan %t to $n sequence(%x = %xs : !m) state(%h = %start : !w) trace(!m sizes($m)) {
    %mixed = graph.contract %weights, %h batch [] x [] over [1] x [0] : (tensor<MxMxf64>, !w) -> !w
    %sum = graph.add %mixed, %x : !w
    %next = graph.tanh %sum : !w
    scan.next %next : !w emit %next : !w
  }
  return %last, %trace : !w, !m
}

// -----
// A scan without states.
func.func @f(%n: index, %xs: !v, %y: !s) -> !v {
  %r = scan.scan %t to $n sequence(%x = %xs : !v) trace(!v) {
    %product = graph.mul %x, %y : !s
    scan.next emit %product : !s
  }
  return %r : !v
}

// -----
// Sequences and traces in both directions, with rows to spare.
// at N=9 M=7
// at N=4 M=4
// at M=0
func.func @f(%m: index, %xs: !v, %ys: !v, %start: !s) -> (!w, !w) {
  %last, %up, %down = scan.scan %t to $m sequence(%x = %xs : !v, %y = %ys backward : !v) state(%s = %start : !s)
      trace(!w, backward !w) {
    %next = graph.fma %s, %x, %y : !s
    %sine = graph.sin %s : !s
    scan.next %next : !s emit %next, %sine : !s, !s
  }
  return %up, %down : !w, !w
}

// -----
// Taps on sequences, in both directions.
// at N=9 M=5
// at N=4 M=1
// at N=0 M=0
func.func @f(%m: index, %xs: !v, %start: !s) -> (!s, !w) {
  %last, %trace = scan.scan %t to $m
      sequence(%behind, %ahead = %xs taps [-1, 2] : !v, %own, %before = %xs backward taps [0, -2] : !v)
      state(%s = %start : !s) trace(!w) {
    %a = graph.fma %behind, %s, %ahead : !s
    %next = graph.fma %a, %own, %before : !s
    scan.next %next : !s emit %a : !s
  }
  return %last, %trace : !s, !w
}

// -----
// Taps on a state, with a gap.
// at N=6 M=2
// at N=2
// at N=0
func.func @f(%n: index, %xs: !m, %start: tensor<3xMxf64>) -> tensor<3xMxf64> {
  %last = scan.scan %t to $n sequence(%x = %xs : !m) state(%new, %old = %start taps [-1, -3] : tensor<3xMxf64>) {
    %sine = graph.sin %new : !w
    %next = graph.fma %sine, %old, %x : !w
    scan.next %next : !w
  }
  return %last : tensor<3xMxf64>
}

// -----
// States with taps that take each other's old values, and a row of a sequence.
// at N=7 M=6
func.func @f(%m: index, %xs: !v, %p: tensor<2xf64>, %q: tensor<1xf64>, %start: !s) -> (tensor<2xf64>, tensor<1xf64>, !w) {
  %a, %b, %c, %trace = scan.scan %t to $m sequence(%x, %y = %xs taps [0, 1] : !v)
      state(%old = %p taps [-2] : tensor<2xf64>, %new = %q taps [-1] : tensor<1xf64>, %s = %start : !s) trace(!w) {
    %mixed = graph.fma %old, %s, %x : !s
    scan.next %new, %mixed, %y : !s, !s, !s emit %old : !s
  }
  return %a, %b, %trace : tensor<2xf64>, tensor<1xf64>, !w
}

// -----
// An early stop.
// at N=12 start=1 limit=4
// at start=1 limit=0
// at start=1 limit=1000
// at N=0
func.func @f(%n: index, %xs: !v, %start: !s, %limit: f64) -> (!s, tensor<?xf64>) {
  %last, %trace = scan.scan %t to $n sequence(%x = %xs : !v) state(%s = %start : !s) trace(tensor<?xf64>) {
    %square = graph.mul %x, %x : !s
    %next = graph.fma %square, %s, %s : !s
    %level = graph.extract %next[] : !s
    %done = graph.compare gt, %level, %limit : f64
    scan.next %next : !s emit %s : !s until %done
  }
  return %last, %trace : !s, tensor<?xf64>
}

// -----
// An early stop, going backward.
// at N=12 start=1 limit=4
// at start=1 limit=0
func.func @f(%n: index, %xs: !v, %start: !s, %limit: f64) -> (!s, tensor<?xf64>) {
  %last, %trace = scan.scan %t to $n sequence(%x = %xs backward : !v) state(%s = %start : !s) trace(backward tensor<?xf64>) {
    %square = graph.mul %x, %x : !s
    %next = graph.fma %square, %s, %s : !s
    %level = graph.extract %next[] : !s
    %done = graph.compare gt, %level, %limit : f64
    scan.next %next : !s emit %s : !s until %done
  }
  return %last, %trace : !s, tensor<?xf64>
}

// -----
// No bound but the stop, with taps.
// at start=0.3,0.5 rate=0.8 limit=9
func.func @f(%start: tensor<2xf64>, %rate: !s, %limit: f64) -> tensor<?xf64> {
  %last, %trace = scan.scan %t state(%new, %old = %start taps [-1, -2] : tensor<2xf64>) trace(tensor<?xf64>) {
    %next = graph.fma %old, %rate, %new : !s
    %level = graph.extract %next[] : !s
    %done = graph.compare gt, %level, %limit : f64
    scan.next %next : !s emit %next : !s until %done
  }
  return %trace : tensor<?xf64>
}

// -----
// A step that uses its number, an integer sequence, and its sequence as a whole.
// at at=4,0,0,3,1
func.func @f(%n: index, %xs: !v, %at: tensor<Nxindex>, %start: f64) -> (f64, !v) {
  %last, %trace = scan.scan %t to $n sequence(%x = %xs : !v, %i = %at : tensor<Nxindex>) state(%s = %start : f64)
      trace(!v) {
    %position = graph.extract %i[] : tensor<index>
    %other = graph.extract %xs[%position] : !v
    %time = graph.convert %t : index to f64
    %shifted = graph.fma %s, %other, %time : f64
    %next = graph.cos %shifted : f64
    scan.next %next : f64 emit %x : !s
  }
  return %last, %trace : f64, !v
}

// -----
// Rows whose sizes agree only at run time.
// at N=5
// at N=7
func.func @f(%n: index, %m: index, %xs: !m, %y: !w) -> tensor<5xMxf64> {
  %r = scan.scan %t to 5 sequence(%x = %xs : !m) trace(tensor<5xMxf64> sizes($m)) {
    %e = graph.exp %x : !w
    %product = graph.mul %e, %y : !w
    scan.next emit %product : !w
  }
  return %r : tensor<5xMxf64>
}
