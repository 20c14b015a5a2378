// RUN: terrace-opt %s --inline | FileCheck %s
// RUN: %check-pass %s --inline

// CHECK-LABEL: @main
// CHECK-NEXT: %[[A:.*]] = graph.mul %arg0, %arg0
// CHECK-NEXT: %[[B:.*]] = graph.mul %[[A]], %[[A]]
// CHECK-NEXT: scan.for {{.*}} state(%[[S:.*]] = %[[B]] : f32)
// CHECK-NEXT: graph.mul %[[S]], %[[S]]
// CHECK-NOT: call
func.func @main(%x: f32) -> f32 {
  %y = call @fourth(%x) : (f32) -> f32
  %z = scan.for %i = 0 to 2 state(%s = %y : f32) {
    %t = func.call @square(%s) : (f32) -> f32
    scan.yield %t : f32
  }
  return %z : f32
}

// CHECK-NOT: @fourth
func.func private @fourth(%x: f32) -> f32 {
  %y = call @square(%x) : (f32) -> f32
  %z = call @square(%y) : (f32) -> f32
  return %z : f32
}

// A public function stays.
// CHECK: func.func @square
func.func @square(%x: f32) -> f32 {
  %y = graph.mul %x, %x : f32
  return %y : f32
}
