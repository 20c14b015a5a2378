// RUN: terrace-opt %s --add-into-windows=reassociate=true --dce | FileCheck %s
// RUN: terrace-opt %s --add-into-windows --dce | FileCheck %s --check-prefix=STRICT
// RUN: %check-pass %s --add-into-windows

!all = tensor<128xf32>
!mask = tensor<128xi1>
!one = tensor<1xf32>

// The gradient of `w[i]`.
// CHECK-LABEL: @lookups
// CHECK-NOT: graph.add {{.*}} : tensor<128xf32>
// CHECK: %[[OLD:.*]] = graph.slice %[[TOTAL:.*]][%[[I:.*]]] sizes [1]
// CHECK-NEXT: %[[NEW:.*]] = graph.add %[[OLD]], %arg0
// CHECK-NEXT: graph.update %[[TOTAL]][%[[I]]] strides [1] with %[[NEW]]
func.func @lookups(%y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %r = scan.for %i = 0 to 5 state(%total = %zeros : !all) {
    %d = graph.update %zeros[%i] strides [1] with %y : !one into !all
    %s = graph.add %total, %d : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// The state starts with -0, which the first sum turns into +0. A flag says when none is left.
// CHECK-LABEL: @unknown_start
// CHECK: scan.for {{.*}} : i1)
// CHECK: graph.reduce
// CHECK: scan.if
// CHECK-NEXT: graph.add {{.*}} : tensor<128xf32>
// CHECK: graph.update
func.func @unknown_start(%x: !all, %y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %signed = graph.mul %x, %zeros : !all
  %r = scan.for %i = 0 to 5 state(%total = %signed : !all) {
    %d = graph.update %zeros[%i] strides [1] with %y : !one into !all
    %s = graph.add %total, %d : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// Each step may write a new -0, so no flag can help.
// CHECK-LABEL: @writes_any_number
// CHECK-NOT: scan.if
// CHECK: graph.add {{.*}} : tensor<128xf32>
func.func @writes_any_number(%x: !all, %y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %negative = graph.constant -0.0 : f32
  %r = scan.for %i = 0 to 5 state(%total = %x : !all) {
    %d = graph.update %zeros[%i] strides [1] with %y : !one into !all
    %s = graph.add %total, %d : !all
    %t = graph.insert %s[%i + 9] with %negative : !all
    scan.yield %t : !all
  }
  return %r : !all
}

// CHECK-LABEL: @in_a_branch
// CHECK: scan.for {{.*}} state(%[[TOTAL:[a-z0-9]+]] =
// CHECK: scan.if
// CHECK: graph.update %[[TOTAL]]
// CHECK: else
// CHECK-NEXT: scan.yield %[[TOTAL]]
func.func @in_a_branch(%c: i1, %y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %r = scan.for %i = 0 to 5 state(%total = %zeros : !all) {
    %d = scan.if %c -> !all {
      %written = graph.update %zeros[%i] strides [1] with %y : !one into !all
      scan.yield %written : !all
    } else {
      scan.yield %zeros : !all
    }
    %s = graph.add %total, %d : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// The inner loop goes on from the outer total, which regroups the sum.
// CHECK-LABEL: @inner_loop
// CHECK: scan.for {{.*}} state(%[[TOTAL:[a-z0-9]+]] =
// CHECK-NEXT: scan.for {{.*}} = %[[TOTAL]] :
// CHECK-NOT: graph.add {{.*}} : tensor<128xf32>
// CHECK: return
// STRICT-LABEL: @inner_loop
// STRICT: graph.add {{.*}} : tensor<128xf32>
// STRICT: return
func.func @inner_loop(%y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %r = scan.for %i = 0 to 5 state(%total = %zeros : !all) {
    %inner = scan.for %j = 0 to 3 state(%part = %zeros : !all) {
      %d = graph.update %zeros[%i + %j] strides [1] with %y : !one into !all
      %p = graph.add %part, %d : !all
      scan.yield %p : !all
    }
    %s = graph.add %total, %inner : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// Subtracting +0 changes nothing. With a rate that is not known, the step tests for that.
// CHECK-LABEL: @descent
// CHECK: scan.for {{.*}} state(%[[W:[a-z0-9]+]] =
// CHECK: graph.sub {{.*}} : tensor<1xf32>
// CHECK: scan.if
// CHECK: graph.sub %[[W]], {{.*}} : tensor<128xf32>
// CHECK: else
// CHECK-NEXT: scan.yield %[[W]]
func.func @descent(%x: !all, %rate: f32, %y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %rates = graph.broadcast %rate to [128] dims [] : f32 -> !all
  %r = scan.for %i = 0 to 5 state(%w = %x : !all) {
    %d = graph.update %zeros[%i] strides [1] with %y : !one into !all
    %step = graph.mul %rates, %d : !all
    %s = graph.sub %w, %step : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// CHECK-LABEL: @background_is_one
// CHECK-NOT: graph.slice
// CHECK: return
func.func @background_is_one(%x: !all, %y: !one) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %r = scan.for %i = 0 to 5 state(%w = %x : !all) {
    %d = graph.update %zeros[%i] strides [1] with %y : !one into !all
    %e = graph.exp %d : !all
    %s = graph.sub %w, %e : !all
    scan.yield %s : !all
  }
  return %r : !all
}

// The gradient of an update under a select.
// CHECK-LABEL: @split_by_a_mask
// CHECK: scan.for {{.*}} state(%[[X:[a-z0-9]+]] =
// CHECK: %[[CLEARED:.*]] = graph.insert %[[X]]
// CHECK-NEXT: graph.select %arg1, %[[CLEARED]], %[[X]]
func.func @split_by_a_mask(%x: !all, %mask: !mask) -> !all {
  %zeros = graph.constant dense<0.0> : !all
  %zero = graph.constant 0.0 : f32
  %r = scan.for %i = 0 to 5 state(%a = %x : !all) {
    %kept = graph.select %mask, %zeros, %a : !all
    %changed = graph.select %mask, %a, %zeros : !all
    %cleared = graph.insert %changed[%i] with %zero : !all
    %s = graph.add %cleared, %kept : !all
    scan.yield %s : !all
  }
  return %r : !all
}
