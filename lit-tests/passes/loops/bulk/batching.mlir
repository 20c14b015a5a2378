// RUN: terrace-opt %s --hoist-sequence-work | FileCheck %s
// RUN: %check-pass %s --hoist-sequence-work

// Each op that has a batching rule leaves the loop with the costly one that needs it.

// CHECK-LABEL: @layout
// CHECK-DAG: graph.transpose {{.*}} -> tensor<5x3x2xf32>
// CHECK-DAG: graph.reverse {{.*}} dims [2]
// CHECK-DAG: graph.pad {{.*}} -> tensor<5x3x4xf32>
// CHECK-DAG: graph.concatenate {{.*}} -> tensor<5x3x6xf32>
// CHECK-DAG: graph.reduce {{.*}} over [1]
// CHECK: scan.scan
// CHECK: state(
// CHECK-NEXT: graph.extract
// CHECK-NEXT: graph.sub
func.func @layout(%xs: tensor<5x2x3xf32>, %w: tensor<3x2xf32>, %fill: f32, %a: f32) -> f32 {
  %r = scan.scan %t to 5 sequence(%x = %xs : tensor<5x2x3xf32>) state(%s = %a : f32) {
    %0 = graph.transpose %x dims [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
    %1 = graph.reverse %0 dims [1] : tensor<3x2xf32>
    %2 = graph.pad %1 with %fill low [0, 1] high [0, 0] interior [0, 1] : tensor<3x2xf32> -> tensor<3x4xf32>
    %3 = graph.concatenate %2, %w along 1 : (tensor<3x4xf32>, tensor<3x2xf32>) -> tensor<3x6xf32>
    %4 = graph.reshape %3 to [2, 9] : tensor<3x6xf32> -> tensor<2x9xf32>
    %5 = graph.slice %4[0, 1] sizes [2, 4] strides [1, 2] : tensor<2x9xf32> -> tensor<2x4xf32>
    %6 = graph.broadcast %5 to [2, 3, 4] dims [0, 2] : tensor<2x4xf32> -> tensor<2x3x4xf32>
    %7 = graph.reduce %6 from %fill over [0] : tensor<2x3x4xf32> -> tensor<3x4xf32> combine graph.add
    %8 = graph.extract %7[1, 2] : tensor<3x4xf32>
    %9 = graph.sin %8 : f32
    %y = graph.sub %9, %s : f32
    scan.next %y : f32
  }
  return %r : f32
}

// CHECK-LABEL: @contractions
// CHECK-COUNT-3: graph.contract
// CHECK: scan.scan
// CHECK-NOT: graph.contract
func.func @contractions(%xs: tensor<5x2x3x4xf32>, %ys: tensor<5x2x4x6xf32>, %u: tensor<2x3x4xf32>, %v: tensor<2x4x6xf32>) -> (tensor<5x2x3x6xf32>, tensor<5x2x3x6xf32>, tensor<5x2x3x6xf32>) {
  %r:3 = scan.scan %t to 5 sequence(%x = %xs : tensor<5x2x3x4xf32>, %y = %ys backward : tensor<5x2x4x6xf32>)
      trace(tensor<5x2x3x6xf32>, tensor<5x2x3x6xf32>, tensor<5x2x3x6xf32>) {
    %both = graph.contract %x, %y batch [0] x [0] over [2] x [1] : (tensor<2x3x4xf32>, tensor<2x4x6xf32>) -> tensor<2x3x6xf32>
    %left = graph.contract %x, %v batch [0] x [0] over [2] x [1] : (tensor<2x3x4xf32>, tensor<2x4x6xf32>) -> tensor<2x3x6xf32>
    %right = graph.contract %u, %y batch [0] x [0] over [2] x [1] : (tensor<2x3x4xf32>, tensor<2x4x6xf32>) -> tensor<2x3x6xf32>
    scan.next emit %both, %left, %right : tensor<2x3x6xf32>, tensor<2x3x6xf32>, tensor<2x3x6xf32>
  }
  return %r#0, %r#1, %r#2 : tensor<5x2x3x6xf32>, tensor<5x2x3x6xf32>, tensor<5x2x3x6xf32>
}

// One matrix for all the steps is solved for all their columns at once.
// CHECK-LABEL: @systems
// CHECK-DAG: graph.lu {{.*}} : tensor<5x2x2xf32>
// CHECK-DAG: graph.triangular_solve {{.*}} : tensor<2x2xf32>, tensor<2x10xf32>
// CHECK-DAG: graph.triangular_solve {{.*}} : tensor<5x2x2xf32>, tensor<5x2x2xf32>
// CHECK: scan.scan
// CHECK: state(
// CHECK-NEXT: graph.triangular_solve
// CHECK-NEXT: scan.next
func.func @systems(%xs: tensor<5x2x2xf32>, %a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %r = scan.scan %t to 5 sequence(%x = %xs : tensor<5x2x2xf32>) state(%s = %a : tensor<2x2xf32>) {
    %0:3 = graph.lu %x : tensor<2x2xf32>
    %1 = graph.triangular_solve %a, %0#0 upper : tensor<2x2xf32>, tensor<2x2xf32>
    %2 = graph.triangular_solve %1, %a transposed : tensor<2x2xf32>, tensor<2x2xf32>
    %y = graph.triangular_solve %2, %s : tensor<2x2xf32>, tensor<2x2xf32>
    scan.next %y : tensor<2x2xf32>
  }
  return %r : tensor<2x2xf32>
}
