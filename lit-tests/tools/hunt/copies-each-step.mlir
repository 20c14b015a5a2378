// The count of loads and stores notices a loop that passes over its array.
// RUN: not terrace-hunt check %s 2>&1 | FileCheck %s
// CHECK: its steps pass over the array

!all = tensor<?xi32>
func.func @main(%steps: index {hunt.number = 6 : i64}, %x: !all {hunt.number = 1 : i64, hunt.shape = array<i64: 2000>})
    -> !all attributes {hunt.cheap} {
  %last = scan.for %i = 0 to %steps state(%a = %x : !all) {
    %b = graph.reverse %a dims [0] : !all
    scan.yield %b : !all
  }
  return %last : !all
}
