// With checkpoints only the state at every tenth step is kept, and the backward loop runs each stretch again.
// RUN: terrace-opt %s --differentiate --dce | FileCheck %s

!v = tensor<4xf64>

// CHECK-LABEL: func.func @main
// CHECK:         %[[FORWARD:.*]]:2 = scan.scan %{{.*}} to 10
// CHECK-NEXT:        state(%{{.*}} = %arg0
// CHECK-NEXT:        trace(tensor<10x4xf64>) {
// CHECK-NEXT:      scan.scan %{{.*}} to 10
// CHECK-NEXT:          state({{.*}}) {
// CHECK:         sequence(%[[KEPT:.*]] = %[[FORWARD]]#1 backward
// CHECK:           %[[AGAIN:.*]]:3 = scan.scan %{{.*}} to 10
// CHECK-NEXT:          state(%{{.*}} = %[[KEPT]]
// CHECK:             graph.tanh
// CHECK:           scan.scan %{{.*}} to 10
// CHECK-NEXT:          sequence(%{{.*}} = %[[AGAIN]]#1 backward
func.func @main(%x: !v, %shift: !v, %seed: !v) -> (!v, !v) {
  %y, %g = autodiff.reverse @f(%x, %shift) wrt [0] seeds(%seed) checkpoint : (!v, !v, !v) -> (!v, !v)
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
