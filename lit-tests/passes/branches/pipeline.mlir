// RUN: terrace compile %s --emit ir -o - | FileCheck %s

// Through the whole pipeline the cheap branch stays a select, and the costly select stays a branch.

// CHECK-NOT: arith.divf
// CHECK: scan.if
// CHECK: arith.divf
// CHECK-NOT: scan.if
func.func @main(%c: i1, %d: i1, %x: tensor<64xf32>, %y: f32) -> (tensor<64xf32>, f32) {
  %root = graph.sqrt %x : tensor<64xf32>
  %ratio = graph.div %root, %x : tensor<64xf32>
  %all = graph.broadcast %c to [64] dims [] : i1 -> tensor<64xi1>
  %r = graph.select %all, %ratio, %x : tensor<64xf32>
  %s = scan.if %d -> f32 {
    %n = graph.neg %y : f32
    scan.yield %n : f32
  } else {
    scan.yield %y : f32
  }
  return %r, %s : tensor<64xf32>, f32
}
