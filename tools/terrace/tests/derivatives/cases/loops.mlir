// A loop with a stride and bounds that are known at run time.
// at N=12 from=1 to=12
// at from=3 to=1
func.func @f(%from: index, %to: index, %x: !v, %start: f64) -> f64 {
  %r = scan.for %i = %from to %to step 2 state(%s = %start : f64) {
    %element = graph.extract %x[%i] : !v
    %sine = graph.sin %s : f64
    %next = graph.fma %sine, %element, %s : f64
    scan.yield %next : f64
  }
  return %r : f64
}

// -----
// States that rotate, of which one starts constant and one is never used.
// at N=7
// at N=1
// at N=0
func.func @f(%n: index, %x: f64, %y: f64) -> f64 {
  %one = graph.constant 1.0 : f64
  %p, %q, %r, %unused = scan.for %i = 0 to $n state(%a = %x : f64, %b = %one : f64, %c = %one : f64, %d = %y : f64) {
    %product = graph.mul %a, %b : f64
    %e = graph.exp %a : f64
    scan.yield %c, %product, %b, %e : f64, f64, f64, f64
  }
  return %r : f64
}

// -----
// A step that yields one value twice, and an outer one.
// at N=4
// at N=0
func.func @f(%n: index, %x: !w, %y: !w) -> (!w, !w, !w) {
  %p, %q, %r = scan.for %i = 0 to $n state(%a = %x : !w, %b = %x : !w, %c = %x : !w) {
    %next = graph.fma %a, %b, %c : !w
    %sine = graph.sin %next : !w
    scan.yield %sine, %sine, %y : !w, !w, !w
  }
  return %p, %q, %r : !w, !w, !w
}

// -----
// A loop that fills a tensor in place.
// at N=6
// at N=1
func.func @f(%n: index, %x: !v, %y: f64) -> !v {
  %r = scan.for %i = 1 to $n state(%s = %x : !v) {
    %previous = graph.extract %s[%i - 1] : !v
    %own = graph.extract %s[%i] : !v
    %new = graph.fma %previous, %own, %y : f64
    %next = graph.insert %s[%i] with %new : !v
    scan.yield %next : !v
  }
  return %r : !v
}

// -----
// A while loop whose length depends on its data.
// at x=0.7 rate=0.6 limit=9
// at x=3 limit=1
func.func @f(%x: f64, %rate: f64, %limit: f64) -> (f64, i32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %r, %count = scan.while state(%s = %x : f64, %k = %zero : i32) {
    %goes_on = graph.compare lt, %s, %limit : f64
    scan.yield %goes_on : i1
  } do {
    %root = graph.sqrt %s : f64
    %next = graph.fma %root, %rate, %s : f64
    %counted = graph.add %k, %one : i32
    scan.yield %next, %counted : f64, i32
  }
  return %r, %count : f64, i32
}

// -----
// A while loop over tensors.
// at N=2 x=0.1,-0.4 limit=3
func.func @f(%x: !v, %limit: f64) -> !v {
  %r = scan.while state(%s = %x : !v) {
    %first = graph.extract %s[0] : !v
    %goes_on = graph.compare lt, %first, %limit : f64
    scan.yield %goes_on : i1
  } do {
    %squashed = graph.tanh %s : !v
    %next = graph.add %squashed, %s : !v
    scan.yield %next : !v
  }
  return %r : !v
}

// -----
// A step whose values change in size.
func.func @f(%n: index, %x: !v, %start: f64) -> f64 {
  %r = scan.for %i = 0 to $n state(%s = %start : f64) {
    %prefix = graph.slice %x[0] sizes [%i + 1] strides [1] : !v -> tensor<?xf64>
    %scale = graph.broadcast %s to [%i + 1] dims [] : f64 -> tensor<?xf64>
    %scaled = graph.mul %prefix, %scale : tensor<?xf64>
    %sines = graph.sin %scaled : tensor<?xf64>
    %sum = graph.reduce %sines from %s over [0] : tensor<?xf64> -> !s combine graph.add
    %next = graph.extract %sum[] : !s
    scan.yield %next : f64
  }
  return %r : f64
}
