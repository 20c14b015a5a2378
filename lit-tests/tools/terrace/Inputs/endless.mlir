func.func @main(%go: i1) -> i1 {
  %last = scan.while state(%tested = %go : i1) { scan.yield %tested : i1 } do(%same) { scan.yield %same : i1 }
  scan.assert %last, "it has ended"
  return %last : i1
}
