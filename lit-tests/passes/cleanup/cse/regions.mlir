// RUN: terrace-opt %s --cse | FileCheck %s
// RUN: %check-pass %s --cse

// CHECK-LABEL: @reductions
// CHECK-NEXT: %[[SUM:.*]] = graph.reduce {{.*}} graph.add
// CHECK-NEXT: %[[MAX:.*]] = graph.reduce {{.*}} graph.max
// CHECK-NEXT: return %[[SUM]], %[[SUM]], %[[MAX]]
func.func @reductions(%x: tensor<4xf32>, %z: f32) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %a = graph.reduce %x from %z over [0] : tensor<4xf32> -> tensor<f32> combine graph.add
  %b = graph.reduce %x from %z over [0] : tensor<4xf32> -> tensor<f32> combine(%p: f32, %q: f32) {
    %s = graph.add %q, %p : f32
    graph.yield %s : f32
  }
  %c = graph.reduce %x from %z over [0] : tensor<4xf32> -> tensor<f32> combine graph.max
  return %a, %b, %c : tensor<f32>, tensor<f32>, tensor<f32>
}

// Only the second loop repeats the first.
// CHECK-LABEL: @loops
// CHECK: %[[A:.*]] = scan.for
// CHECK: %[[C:.*]] = scan.for
// CHECK: %[[D:.*]] = scan.for
// CHECK: return %[[A]], %[[A]], %[[C]], %[[D]]
func.func @loops(%x: f32, %y: f32) -> (f32, f32, f32, f32) {
  %a = scan.for %i = 0 to 3 state(%s = %x : f32) {
    %t = graph.sub %s, %y : f32
    scan.yield %t : f32
  }
  %b = scan.for %i = 0 to 3 state(%s = %x : f32) {
    %t = graph.sub %s, %y : f32
    scan.yield %t : f32
  }
  %c = scan.for %i = 0 to 3 state(%s = %x : f32) {
    %t = graph.sub %s, %x : f32
    scan.yield %t : f32
  }
  %d = scan.for %i = 0 to 3 state(%s = %x : f32) {
    %t = graph.sub %s, %y : f32
    scan.yield %s : f32
  }
  return %a, %b, %c, %d : f32, f32, f32, f32
}
