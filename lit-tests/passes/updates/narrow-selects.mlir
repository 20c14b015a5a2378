// RUN: terrace-opt %s --narrow-selects | FileCheck %s
// RUN: %check-pass %s --narrow-selects

!all = tensor<2x128xi32>
!mask = tensor<2x128xi1>

// The windows may stick out, so those that are written back are moved inside as a gather's are.
// CHECK-LABEL: @lanes
// CHECK: %[[NEW:.*]] = graph.scatter %[[OLD:[a-z0-9]+]]
// CHECK: graph.gather %[[NEW]]
// CHECK: graph.gather %[[OLD]]
// CHECK: %[[CHOSEN:.*]] = graph.select {{.*}} : tensor<2x2x3xi32>
// CHECK: graph.scatter %[[NEW]] {{.*}} with %[[CHOSEN]]
func.func @lanes(%x: !all, %flags: tensor<2xi1>, %y: tensor<2x2x3xi32>) -> !all {
  %at = graph.constant dense<[-1, 126]> : tensor<2xi32>
  %mask = graph.broadcast %flags to [2, 128] dims [0] : tensor<2xi1> -> !mask
  %r = scan.for %i = 0 to 3 state(%a = %x : !all) {
    %b = graph.scatter %a at %at axes [1] with %y : (!all, tensor<2xi32>, tensor<2x2x3xi32>) -> !all combine graph.add
    %c = graph.select %mask, %b, %a : !all
    scan.yield %c : !all
  }
  return %r : !all
}

// CHECK-LABEL: @both_sides
// CHECK-COUNT-2: graph.select {{.*}} : tensor<1x1xi32>
// CHECK-NOT: graph.select
func.func @both_sides(%x: !all, %mask: !mask, %y: i32, %z: i32) -> !all {
  %r = scan.for %i = 0 to 3 state(%a = %x : !all) {
    %b = graph.insert %a[0, %i] with %y : !all
    %c = graph.insert %a[0, 1] with %z : !all
    %d = graph.select %mask, %b, %c : !all
    scan.yield %d : !all
  }
  return %r : !all
}

// CHECK-LABEL: @one_flag
// CHECK-NOT: graph.select
// CHECK: scan.if %arg1
func.func @one_flag(%x: !all, %flag: i1, %y: i32) -> !all {
  %mask = graph.broadcast %flag to [2, 128] dims [] : i1 -> !mask
  %r = scan.for %i = 0 to 3 state(%a = %x : !all) {
    %b = graph.insert %a[0, %i] with %y : !all
    %c = graph.select %mask, %b, %a : !all
    scan.yield %c : !all
  }
  return %r : !all
}

// CHECK-LABEL: @reset
// CHECK: scan.for {{.*}} = 0 to 2
// CHECK: scan.if
// CHECK-NEXT: graph.slice %arg0{{.*}} sizes [1, 128]
func.func @reset(%x: !all, %flags: tensor<2xi1>, %y: i32) -> !all {
  %mask = graph.broadcast %flags to [2, 128] dims [0] : tensor<2xi1> -> !mask
  %r = scan.for %i = 0 to 3 state(%a = %x : !all) {
    %b = graph.insert %a[0, %i] with %y : !all
    %c = graph.select %mask, %x, %b : !all
    scan.yield %c : !all
  }
  return %r : !all
}

// One select is in no loop, one has a side that differs everywhere, and one follows an update of half the tensor.
// CHECK-LABEL: @kept
// CHECK-COUNT-3: graph.select {{.*}} : tensor<2x128xi32>
func.func @kept(%x: !all, %mask: !mask, %y: i32, %row: tensor<1x128xi32>) -> !all {
  %w = graph.insert %x[0, 0] with %y : !all
  %start = graph.select %mask, %w, %x : !all
  %r = scan.for %i = 0 to 2 state(%a = %start : !all) {
    %b = graph.neg %a : !all
    %c = graph.select %mask, %b, %a : !all
    %d = graph.update %c[%i, 0] strides [1, 1] with %row : tensor<1x128xi32> into !all
    %e = graph.select %mask, %d, %c : !all
    scan.yield %e : !all
  }
  return %r : !all
}
