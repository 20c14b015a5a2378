// What an imperative frontend makes of `if a[i] < 0 { return a }; a[i] += 1` works in place.
// RUN: terrace-hunt check %s

!all = tensor<?xi32>
func.func @main(%steps: index {hunt.number = 6 : i64}, %x: !all {hunt.number = 1 : i64, hunt.shape = array<i64: 2000>})
    -> !all attributes {hunt.cheap} {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %yes = graph.constant true
  %no = graph.constant false
  %none = graph.constant 0 : index
  %last = scan.for %i = 0 to %steps state(%a = %x : !all) {
    %unset = graph.broadcast %zero to [%none] dims [] : i32 -> !all
    %old = graph.extract %a[%i] : !all
    %is_negative = graph.compare lt, %old, %zero : i32
    %exit:2 = scan.if %is_negative -> (i1, !all) {
      scan.yield %yes, %a : i1, !all
    } else {
      scan.yield %no, %unset : i1, !all
    }
    %next = scan.if %exit#0 -> !all {
      scan.yield %exit#1 : !all
    } else {
      %new = graph.add %old, %one : i32
      %b = graph.insert %a[%i] with %new : !all
      scan.yield %b : !all
    }
    scan.yield %next : !all
  }
  return %last : !all
}
