// RUN: terrace-opt %s --raise-scans --canonicalize | FileCheck %s
// RUN: %check-pass %s --raise-scans --canonicalize

// Each loop of a nest is raised. A second counter, as `fori_loop` has, can index a sequence too.

// CHECK-LABEL: @nested
// CHECK: scan.scan %{{.*}} to 3
// CHECK-NEXT: sequence(%{{.*}} taps [1] : tensor<4x5xf32>)
// CHECK-NEXT: state(%{{[^,]*}} : f32) {
// CHECK: scan.scan %{{.*}} to 5
// CHECK-NEXT: state(%{{[^,]*}} : f32) {
func.func @nested(%xs: tensor<4x5xf32>, %a: f32) -> f32 {
  %zero = graph.constant 0 : index
  %one = graph.constant 1 : index
  %three = graph.constant 3 : index
  %five = graph.constant 5 : index
  %r:3 = scan.while state(%n = %zero : index, %i = %one : index, %s = %a : f32) {
    %go = graph.compare gt, %three, %n : index
    scan.yield %go : i1
  } do(%n, %i, %s) {
    %inner:2 = scan.while state(%j = %zero : index, %t = %s : f32) {
      %go = graph.compare lt, %j, %five : index
      scan.yield %go : i1
    } do(%j, %t) {
      %x = graph.extract %xs[%i, %j] : tensor<4x5xf32>
      %y = graph.sub %x, %t : f32
      %next_j = graph.add %j, %one : index
      scan.yield %next_j, %y : index, f32
    }
    %next_n = graph.add %n, %one : index
    %next_i = graph.add %one, %i : index
    scan.yield %next_n, %next_i, %inner#1 : index, index, f32
  }
  return %r#2 : f32
}
