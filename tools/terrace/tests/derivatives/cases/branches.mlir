// A branch whose arms use different values, and pass one through.
// at which=1
// at which=0
func.func @f(%which: i1, %x: !v, %y: !v) -> !v {
  %p, %q = scan.if %which -> (!v, !v) {
    %e = graph.exp %x : !v
    scan.yield %e, %x : !v, !v
  } else {
    %product = graph.mul %x, %y : !v
    scan.yield %y, %product : !v, !v
  }
  %r = graph.fma %p, %q, %x : !v
  return %r : !v
}

// -----
// The arm that is not taken would give NaN.
// at x=-2
// at x=3
func.func @f(%x: f64) -> f64 {
  %zero = graph.constant 0.0 : f64
  %positive = graph.compare gt, %x, %zero : f64
  %r = scan.if %positive -> f64 {
    %root = graph.sqrt %x : f64
    scan.yield %root : f64
  } else {
    %square = graph.mul %x, %x : f64
    scan.yield %square : f64
  }
  return %r : f64
}

// -----
// The sides of selects that are not chosen would give NaN.
// at x=-2,0,0.5,3,1.5 mask=0,0,1,1,0 other=1,1,1,0,0
func.func @f(%mask: tensor<Nxi1>, %other: tensor<Nxi1>, %x: !v) -> !v {
  %root = graph.sqrt %x : !v
  %log = graph.log %root : !v
  %product = graph.mul %root, %log : !v
  %a = graph.select %mask, %product, %x : !v
  %b = graph.select %other, %x, %log : !v
  %r = graph.mul %a, %b : !v
  return %r : !v
}

// -----
// A switch with a constant arm and an integer result.
// at case=0
// at case=1
// at case=-7
func.func @f(%case: index, %x: f64, %y: f64) -> (f64, index) {
  %one = graph.constant 1.0 : f64
  %r, %k = scan.switch %case -> (f64, index) case {
    %product = graph.mul %x, %y : f64
    scan.yield %product, %case : f64, index
  } case {
    scan.yield %one, %case : f64, index
  } default {
    %sine = graph.sin %y : f64
    scan.yield %sine, %case : f64, index
  }
  return %r, %k : f64, index
}

// -----
// Arms that give different shapes.
// at which=0 size=2
// at which=1 size=3
func.func @f(%which: i1, %size: index, %x: !v) -> tensor<?xf64> {
  %part = graph.slice %x[1] sizes [%size] strides [1] : !v -> tensor<?xf64>
  %chosen = scan.if %which -> tensor<?xf64> {
    scan.yield %part : tensor<?xf64>
  } else {
    %joined = graph.concatenate %part, %x along 0 : (tensor<?xf64>, !v) -> tensor<?xf64>
    scan.yield %joined : tensor<?xf64>
  }
  %r = graph.sin %chosen : tensor<?xf64>
  return %r : tensor<?xf64>
}

// -----
// Branches within a branch, and an assertion.
// at outer=1 inner=1
// at outer=1 inner=0
// at outer=0 inner=1
func.func @f(%outer: i1, %inner: i1, %x: f64, %y: f64) -> f64 {
  %r = scan.if %outer -> f64 {
    scan.assert %outer, "the wrong arm ran"
    %e = graph.exp %x : f64
    %chosen = scan.if %inner -> f64 {
      %product = graph.mul %e, %y : f64
      scan.yield %product : f64
    } else {
      scan.yield %x : f64
    }
    %scaled = graph.mul %chosen, %e : f64
    scan.yield %scaled : f64
  } else {
    scan.yield %y : f64
  }
  return %r : f64
}
