// A scan over the rows of a scan.
// at N=4 M=2
// at M=0
func.func @f(%n: index, %m: index, %xs: !m, %rate: !s, %start: !s) -> (!s, !m) {
  %last, %trace = scan.scan %t to $n sequence(%row = %xs : !m) state(%s = %start : !s) trace(!m sizes($m)) {
    %next, %partial = scan.scan %u to $m sequence(%x = %row : !w) state(%h = %s : !s) trace(!w) {
      %mixed = graph.fma %h, %rate, %x : !s
      %sine = graph.sin %mixed : !s
      scan.next %sine : !s emit %mixed : !s
    }
    scan.next %next : !s emit %partial : !w
  }
  return %last, %trace : !s, !m
}

// -----
// An inner loop whose length is the outer position.
func.func @f(%n: index, %x: !v, %start: f64) -> f64 {
  %r = scan.for %i = 0 to $n state(%s = %start : f64) {
    %inner = scan.for %j = 0 to %i state(%h = %s : f64) {
      %element = graph.extract %x[%j] : !v
      %mixed = graph.fma %h, %element, %s : f64
      %next = graph.tanh %mixed : f64
      scan.yield %next : f64
    }
    scan.yield %inner : f64
  }
  return %r : f64
}

// -----
// A while loop in a scan.
// at xs=0.5,-0.7,0.1,0.8,-0.4
func.func @f(%n: index, %xs: !v, %start: f64) -> f64 {
  %limit = graph.constant 0.2 : f64
  %r = scan.scan %t to $n sequence(%row = %xs : !v) state(%s = %start : f64) {
    %x = graph.extract %row[] : !s
    %sum = graph.add %s, %x : f64
    %small = scan.while state(%h = %sum : f64) {
      %size = graph.abs %h : f64
      %goes_on = graph.compare gt, %size, %limit : f64
      scan.yield %goes_on : i1
    } do {
      %next = graph.mul %h, %x : f64
      scan.yield %next : f64
    }
    scan.next %small : f64
  }
  return %r : f64
}

// -----
// A branch in a scan.
// at N=7
func.func @f(%n: index, %xs: !m, %y: !w, %start: !w) -> !w {
  %zero = graph.constant 0.0 : f64
  %r = scan.scan %t to $n sequence(%x = %xs : !m) state(%s = %start : !w) {
    %first = graph.extract %x[0] : !w
    %positive = graph.compare gt, %first, %zero : f64
    %next = scan.if %positive -> !w {
      %mixed = graph.fma %s, %y, %x : !w
      %squashed = graph.tanh %mixed : !w
      scan.yield %squashed : !w
    } else {
      scan.yield %s : !w
    }
    scan.next %next : !w
  }
  return %r : !w
}

// -----
// A scan in a branch.
// at which=1
// at which=0
func.func @f(%which: i1, %n: index, %xs: !v, %start: !s) -> !s {
  %r = scan.if %which -> !s {
    %last = scan.scan %t to $n sequence(%x = %xs : !v) state(%s = %start : !s) {
      %sine = graph.sin %s : !s
      %next = graph.mul %sine, %x : !s
      scan.next %next : !s
    }
    scan.yield %last : !s
  } else {
    scan.yield %start : !s
  }
  return %r : !s
}

// -----
// One scan reads the trace of another.
func.func @f(%n: index, %xs: !v, %start: !s) -> !s {
  %middle, %trace = scan.scan %t to $n sequence(%x = %xs : !v) state(%s = %start : !s) trace(!v) {
    %next = graph.fma %s, %x, %x : !s
    scan.next %next : !s emit %next : !s
  }
  %r = scan.scan %t to $n sequence(%x = %trace backward : !v) state(%s = %middle : !s) {
    %next = graph.fma %s, %x, %middle : !s
    scan.next %next : !s
  }
  return %r : !s
}

// -----
// Expanded ops and a scatter inside a scan.
// at N=4 at=1,0
func.func @f(%n: index, %xs: !m, %at: tensor<2xi32>, %start: !w) -> !w {
  %one = graph.constant 1.0 : f64
  %r = scan.scan %t to $n sequence(%x = %xs : !m) state(%s = %start : !w) {
    %picked = graph.gather %s at %at axes [0] sizes [2] : !w, tensor<2xi32> -> tensor<2x2xf64>
    %products = graph.reduce_window %picked from %one window [1, 2] strides [1, 1] dilations [1, 1]
        : tensor<2x2xf64> -> tensor<2x1xf64> combine graph.mul
    %next = graph.scatter %x at %at axes [0] with %products : (!w, tensor<2xi32>, tensor<2x1xf64>) -> !w combine graph.add
    scan.next %next : !w
  }
  return %r : !w
}
