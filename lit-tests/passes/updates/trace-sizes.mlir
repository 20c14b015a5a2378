// RUN: terrace-opt %s --trace-sizes | FileCheck %s
// RUN: %check-pass %s --trace-sizes

!all = tensor<?xi32>

// This is how an ONNX loop pins the sizes of its state.
// CHECK-LABEL: @state
// CHECK-NOT: graph.reshape
// CHECK: return
func.func @state(%x: !all) -> !all {
  %n = graph.dim %x, 0 : !all
  %r = scan.for %i = 0 to 3 state(%a = %x : !all) {
    %pinned = graph.reshape %a to [%n] : !all -> !all
    %b = graph.neg %pinned : !all
    scan.yield %b : !all
  }
  return %r : !all
}

// CHECK-LABEL: @branches
// CHECK: %[[R:.*]]:2 = scan.if
// CHECK-NOT: graph.dim %[[R]]#0
// CHECK: graph.dim %[[R]]#1
func.func @branches(%c: i1, %x: !all, %y: !all) -> (index, index) {
  %r:2 = scan.if %c -> (!all, !all) {
    %b = graph.neg %x : !all
    scan.yield %b, %b : !all, !all
  } else {
    scan.yield %x, %y : !all, !all
  }
  %same = graph.dim %r#0, 0 : !all
  %either = graph.dim %r#1, 0 : !all
  return %same, %either : index, index
}
