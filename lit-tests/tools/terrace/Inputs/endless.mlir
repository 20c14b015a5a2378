// It counts in steps of two, and waits for an odd number.
func.func @main(%start: i64, %end: i64) -> i64 {
  %two = graph.constant 2 : i64
  %last = scan.while state(%tested = %start : i64) {
    %differs = graph.compare ne, %tested, %end : i64
    scan.yield %differs : i1
  } do(%count) {
    %next = graph.add %count, %two : i64
    scan.yield %next : i64
  }
  return %last : i64
}
