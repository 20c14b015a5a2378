// RUN: terrace-opt %s --convert-graph-to-arith | FileCheck %s
// RUN: %check-pass %s --convert-graph-to-arith

// CHECK-LABEL: @division
// CHECK: %[[BY_ZERO:.*]] = arith.cmpi eq, %arg1
// CHECK: %[[DIVISOR:.*]] = arith.select {{.*}}, %arg1 : i32
// CHECK-NEXT: %[[Q:.*]] = arith.divsi %arg0, %[[DIVISOR]]
// CHECK-NEXT: arith.select %[[BY_ZERO]], {{.*}}, %[[Q]]
func.func @division(%x: i32, %y: i32) -> i32 {
  %q = graph.div %x, %y : i32
  return %q : i32
}

// CHECK-LABEL: @safe_constants
// CHECK-NOT: arith.select
// CHECK: arith.remsi
// CHECK-NEXT: arith.shli
// CHECK-NEXT: return
func.func @safe_constants(%x: vector<2xi32>) -> vector<2xi32> {
  %c = arith.constant dense<[3, 31]> : vector<2xi32>
  %r = graph.rem %x, %c : vector<2xi32>
  %s = graph.shift_left %r, %c : vector<2xi32>
  return %s : vector<2xi32>
}

// CHECK-LABEL: @one_unsafe_lane
// CHECK: arith.select
// CHECK-NEXT: arith.divsi
// CHECK: arith.andi
// CHECK: arith.shli
func.func @one_unsafe_lane(%x: vector<2xi32>) -> vector<2xi32> {
  %c = arith.constant dense<[3, -1]> : vector<2xi32>
  %q = graph.div %x, %c : vector<2xi32>
  %s = graph.shift_left %q, %c : vector<2xi32>
  return %s : vector<2xi32>
}
