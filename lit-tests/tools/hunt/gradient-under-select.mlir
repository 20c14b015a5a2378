// The gradient of `a = where(a[i] > 0, a.at[i + 1].set(0.1 * a[i]^2), a)` stores and touches only single elements.
// RUN: terrace-hunt check %s

!all = tensor<?xf64>
func.func @main(%steps: index {hunt.number = 6 : i64}, %x: !all {hunt.number = 1 : i64, hunt.shape = array<i64: 2000>})
    -> tensor<f64> attributes {hunt.cheap, hunt.smooth} {
  %zero = graph.constant 0.0 : f64
  %tenth = graph.constant 0.1 : f64
  %n = graph.dim %x, 0 : !all
  %last = scan.for %i = 0 to %steps state(%a = %x : !all) {
    %old = graph.extract %a[%i] : !all
    %scaled = graph.mul %old, %tenth : f64
    %new = graph.mul %scaled, %old : f64
    %b = graph.insert %a[%i + 1] with %new : !all
    %is_positive = graph.compare gt, %old, %zero : f64
    %mask = graph.broadcast %is_positive to [%n] dims [] : i1 -> tensor<?xi1>
    %next = graph.select %mask, %b, %a : !all
    scan.yield %next : !all
  }
  %terms = graph.mul %last, %x : !all
  %sum = graph.reduce %terms from %zero over [0] : !all -> tensor<f64> combine graph.add
  return %sum : tensor<f64>
}
