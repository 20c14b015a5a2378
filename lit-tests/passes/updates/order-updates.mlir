// RUN: terrace-opt %s --order-updates | FileCheck %s
// RUN: %check-pass %s --order-updates

!all = tensor<128xi32>

// CHECK-LABEL: @swap
// CHECK-COUNT-2: graph.extract
// CHECK-NEXT: graph.insert
// CHECK-NEXT: graph.insert
// CHECK-NEXT: scan.yield
func.func @swap(%x: !all) -> !all {
  %r = scan.for %i = 0 to 9 state(%a = %x : !all) {
    %p = graph.extract %a[%i * 2] : !all
    %b = graph.insert %a[%i] with %p : !all
    %q = graph.extract %a[%i] : !all
    %c = graph.insert %b[%i * 2] with %q : !all
    scan.yield %c : !all
  }
  return %r : !all
}

// CHECK-LABEL: @takes_its_assertion_along
// CHECK: scan.assert
// CHECK-NEXT: graph.extract
// CHECK-NEXT: graph.insert
func.func @takes_its_assertion_along(%x: !all, %y: i32) -> !all {
  %limit = graph.constant 64 : index
  %r = scan.for %i = 0 to 9 state(%a = %x : !all) {
    %b = graph.insert %a[0] with %y : !all
    %fits = graph.compare lt, %i, %limit : index
    scan.assert %fits, "out of range"
    %q = graph.extract %a[%i * 2] : !all
    %c = graph.insert %b[1] with %q : !all
    scan.yield %c : !all
  }
  return %r : !all
}

// The read of the old tensor needs the new one.
// CHECK-LABEL: @undone_and_redone
// CHECK: %[[OLD:.*]] = graph.slice %[[A:[a-z0-9]+]][%[[I:[a-z0-9]+]]]
// CHECK-NEXT: %[[B:.*]] = graph.insert %[[A]][%[[I]]]
// CHECK-NEXT: %[[NEW:.*]] = graph.slice %[[B]][%[[I]]]
// CHECK: %[[UNDONE:.*]] = graph.update %[[B]][%[[I]]] strides [1] with %[[OLD]]
// CHECK-NEXT: graph.extract %[[UNDONE]]
// CHECK-NEXT: %[[REDONE:.*]] = graph.update %[[UNDONE]][%[[I]]] strides [1] with %[[NEW]]
// CHECK-NEXT: graph.insert %[[REDONE]]
func.func @undone_and_redone(%x: !all, %y: i32) -> !all {
  %three = graph.constant 3 : i32
  %r = scan.for %i = 0 to 4 state(%a = %x : !all) {
    %b = graph.insert %a[%i] with %y : !all
    %p = graph.extract %b[2] : !all
    %small = graph.and %p, %three : i32
    %j = graph.convert %small : i32 to index
    %q = graph.extract %a[%j] : !all
    %c = graph.insert %b[%i + 9] with %q : !all
    scan.yield %c : !all
  }
  return %r : !all
}

// CHECK-LABEL: @outer_tensor
// CHECK: scan.for {{.*}}, %[[S:[a-z0-9]+]] = %arg0 :
// CHECK: %[[B:.*]] = graph.insert %[[S]]
// CHECK: %[[UNDONE:.*]] = graph.update %[[B]]
// CHECK-NEXT: scan.yield {{.*}}, %[[UNDONE]]
func.func @outer_tensor(%x: !all, %y: i32) -> i32 {
  %r = scan.for %i = 0 to 4 state(%total = %y : i32) {
    %b = graph.insert %x[%i] with %total : !all
    %p = graph.extract %b[2] : !all
    %next = graph.add %total, %p : i32
    scan.yield %next : i32
  }
  return %r : i32
}

// One op needs both versions whole.
// CHECK-LABEL: @both_at_once
// CHECK-NOT: graph.update
// CHECK: return
func.func @both_at_once(%x: !all, %y: i32) -> !all {
  %r = scan.for %i = 0 to 4 state(%a = %x : !all) {
    %b = graph.insert %a[%i] with %y : !all
    %c = graph.mul %a, %b : !all
    scan.yield %c : !all
  }
  return %r : !all
}
