// The square root of a number by Newton's method, and how many steps it took. The graph ops work on scalars too.
//
//   terrace run examples/newton.mlir --input 2

func.func @main(%a: f64) -> (f64, i32) {
  %zero = graph.constant 0.0 : f64
  %is_positive = graph.compare gt, %a, %zero : f64
  scan.assert %is_positive, "the number must be positive"

  %half = graph.constant 0.5 : f64
  %precision = graph.constant 1.0e-12 : f64
  %tolerance = graph.mul %a, %precision : f64
  %none = graph.constant 0 : i32
  %one = graph.constant 1 : i32

  // The first region decides whether to go on, and the second takes a step.
  %root, %steps = scan.while state(%x = %a : f64, %count = %none : i32) {
    %square = graph.mul %x, %x : f64
    %residual = graph.sub %square, %a : f64
    %error = graph.abs %residual : f64
    %is_far = graph.compare gt, %error, %tolerance : f64
    scan.yield %is_far : i1
  } do {
    %quotient = graph.div %a, %x : f64
    %sum = graph.add %x, %quotient : f64
    %better = graph.mul %sum, %half : f64
    %counted = graph.add %count, %one : i32
    scan.yield %better, %counted : f64, i32
  }
  return %root, %steps : f64, i32
}
