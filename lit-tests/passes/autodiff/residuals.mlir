// The forward loop stores the dear `tanh`, and the state. The backward loop computes the cheap sum again.
// RUN: terrace-opt %s --differentiate --dce | FileCheck %s

!v = tensor<4xf64>

// CHECK-LABEL: func.func @main
// CHECK:         %[[FORWARD:.*]]:3 = scan.scan
// CHECK-NEXT:        state(%[[STATE:.*]] = %arg0
// CHECK:           %[[DEAR:.*]] = graph.tanh
// CHECK-NEXT:      emit %[[DEAR]], %[[STATE]] :
// CHECK:         scan.scan
// CHECK-NEXT:        sequence(%{{.*}} = %[[FORWARD]]#1 backward
// CHECK-NEXT:        sequence(%[[STORED:.*]] = %[[FORWARD]]#2 backward
// CHECK-NEXT:        state(%{{.*}} = %arg2
// CHECK-NEXT:      graph.add %[[STORED]], %arg1
// CHECK-NOT:       graph.tanh
// CHECK:           scan.next
func.func @main(%x: !v, %shift: !v, %seed: !v) -> (!v, !v) {
  %y, %g = autodiff.reverse @f(%x, %shift) wrt [0] seeds(%seed) : (!v, !v, !v) -> (!v, !v)
  return %y, %g : !v, !v
}

func.func private @f(%x: !v, %shift: !v) -> !v {
  %last = scan.for %i = 0 to 100 state(%s = %x : !v) {
    %cheap = graph.add %s, %shift : !v
    %square = graph.mul %cheap, %cheap : !v
    %dear = graph.tanh %square : !v
    scan.yield %dear : !v
  }
  return %last : !v
}
