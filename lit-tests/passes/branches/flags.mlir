// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

!all = tensor<8xi32>

// CHECK-LABEL: @repeats_the_condition
// CHECK-NEXT: %[[NOT:.*]] = graph.not %arg0
// CHECK-NEXT: return %arg0, %[[NOT]]
func.func @repeats_the_condition(%c: i1) -> (i1, i1) {
  %yes = graph.constant true
  %no = graph.constant false
  %r:2 = scan.if %c -> (i1, i1) {
    scan.yield %yes, %no : i1, i1
  } else {
    scan.yield %no, %yes : i1, i1
  }
  return %r#0, %r#1 : i1, i1
}

// `if c { if d { return x } }; return -x`
// CHECK-LABEL: @nested_return
// CHECK-NOT: %arg3{{ |,|$}}
// CHECK: scan.yield %arg2
// CHECK-NOT: %arg3
// CHECK: return
func.func @nested_return(%c: i1, %d: i1, %x: !all, %unset: !all) -> !all {
  %yes = graph.constant true
  %no = graph.constant false
  %exit:2 = scan.if %c -> (i1, !all) {
    %inner:2 = scan.if %d -> (i1, !all) {
      scan.yield %yes, %x : i1, !all
    } else {
      scan.yield %no, %unset : i1, !all
    }
    scan.yield %inner#0, %inner#1 : i1, !all
  } else {
    scan.yield %no, %unset : i1, !all
  }
  %r = scan.if %exit#0 -> !all {
    scan.yield %exit#1 : !all
  } else {
    %n = graph.neg %x : !all
    scan.yield %n : !all
  }
  return %r : !all
}

// CHECK-LABEL: @read_on_both_paths
// CHECK: scan.yield %arg1
// CHECK: scan.yield %arg2
func.func @read_on_both_paths(%c: i1, %x: !all, %y: !all) -> !all {
  %either = scan.if %c -> !all {
    scan.yield %x : !all
  } else {
    scan.yield %y : !all
  }
  %r = scan.if %c -> !all {
    scan.yield %either : !all
  } else {
    %n = graph.neg %either : !all
    scan.yield %n : !all
  }
  return %r : !all
}
