// The reverse of a branch is a branch on the same condition, so only the arm that was taken runs.
// RUN: terrace-opt %s --differentiate --dce | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK:         %[[G:.*]] = scan.if %arg0 -> f64 {
// CHECK-NEXT:      %[[SLOPE:.*]] = graph.cos %arg1
// CHECK-NEXT:      scan.yield %[[SLOPE]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      %[[E:.*]] = graph.exp %arg1
// CHECK-NEXT:      scan.yield %[[E]]
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[G]]
func.func @main(%which: i1, %x: f64) -> f64 {
  %y, %g = autodiff.reverse @f(%which, %x) wrt [1] : (i1, f64) -> (f64, f64)
  return %g : f64
}

func.func private @f(%which: i1, %x: f64) -> f64 {
  %y = scan.if %which -> f64 {
    %sine = graph.sin %x : f64
    scan.yield %sine : f64
  } else {
    %e = graph.exp %x : f64
    scan.yield %e : f64
  }
  return %y : f64
}
