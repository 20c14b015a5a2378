// RUN: terrace-opt %s --fuse --bufferize --tile="elements=16 min-work=100 reassociate=false" | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize --tile="elements=16 min-work=100 reassociate=false"
// RUN: %check-pass %s --fuse --bufferize --tile="elements=4 min-work=0" --vectorize --check-tolerance 1e-5

// The maxima shrink to the two rows of a tile.
// CHECK-LABEL: @rows
// CHECK: scan.parallel {{.*}} to 6
// CHECK: buffer.alloc [2]
// CHECK: structured.nest ({{.*}} < 2, reduce {{.*}} < 8)
// CHECK: structured.nest ({{.*}} < 2, {{.*}} < 8)
// CHECK-NOT: scan.parallel
func.func @rows(%x: tensor<12x8xf32>, %low: f32) -> tensor<12x8xf32> {
  %max = graph.reduce %x from %low over [1] : tensor<12x8xf32> -> tensor<12xf32> combine graph.max
  %all = graph.broadcast %max to [12, 8] dims [0] : tensor<12xf32> -> tensor<12x8xf32>
  %y = graph.sub %x, %all : tensor<12x8xf32>
  return %y : tensor<12x8xf32>
}

// Each row needs every maximum, so the two cannot share tiles.
// CHECK-LABEL: @needs_all_rows
// CHECK-COUNT-2: scan.parallel
func.func @needs_all_rows(%x: tensor<12x12xf32>, %low: f32) -> tensor<12x12xf32> {
  %max = graph.reduce %x from %low over [1] : tensor<12x12xf32> -> tensor<12xf32> combine graph.max
  %all = graph.broadcast %max to [12, 12] dims [1] : tensor<12xf32> -> tensor<12x12xf32>
  %y = graph.sub %x, %all : tensor<12x12xf32>
  return %y : tensor<12x12xf32>
}

// CHECK-LABEL: @remainder
// CHECK: scan.parallel {{.*}} to 9
// CHECK: graph.min
func.func @remainder(%x: tensor<3x37xf32>) -> tensor<3x37xf32> {
  %i = graph.iota [3, 37] along 1 : tensor<3x37xf32>
  %y = graph.add %x, %i : tensor<3x37xf32>
  return %y : tensor<3x37xf32>
}

// CHECK-LABEL: @dynamic
// CHECK: scan.parallel
func.func @dynamic(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = graph.neg %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// The first dimension may be 1, so the second is cut as well.
// CHECK-LABEL: @two_dynamic
// CHECK: scan.parallel
// CHECK: graph.min
// CHECK: structured.nest ({{.*}} < 1, {{.*}} < %{{.*}}, {{.*}} < 4)
func.func @two_dynamic(%x: tensor<?x?x4xf32>) -> tensor<?x?x4xf32> {
  %y = graph.neg %x : tensor<?x?x4xf32>
  return %y : tensor<?x?x4xf32>
}

// CHECK-LABEL: @exact_reduction
// CHECK: buffer.alloc [4, 3]
// CHECK: scan.parallel {{.*}} to 4
// CHECK: structured.nest (reduce {{.*}} < 4,
func.func @exact_reduction(%x: tensor<100x3xi32>, %start: i32) -> tensor<3xi32> {
  %s = graph.reduce %x from %start over [0] : tensor<100x3xi32> -> tensor<3xi32> combine graph.add
  return %s : tensor<3xi32>
}

// A sum that may not be regrouped, and an op too small for threads.
// CHECK-LABEL: @declined
// CHECK-NOT: scan.parallel
func.func @declined(%x: tensor<200xf64>, %start: f64, %small: tensor<20xf32>) -> (tensor<f64>, tensor<20xf32>) {
  %s = graph.reduce %x from %start over [0] : tensor<200xf64> -> tensor<f64> combine graph.add
  %y = graph.neg %small : tensor<20xf32>
  return %s, %y : tensor<f64>, tensor<20xf32>
}

// The resize reads what the first nest writes, so that nest cannot join the second.
// CHECK-LABEL: @resize_between
// CHECK: structured.nest
// CHECK: buffer.resize
// CHECK: structured.nest
func.func @resize_between(%x: tensor<256xf32>) -> (tensor<?xf32>, tensor<256xf32>) {
  %rows = graph.constant 200 : index
  %a = graph.neg %x : tensor<256xf32>
  %r = structured.resize %a to %rows : tensor<256xf32>
  %b = graph.abs %x : tensor<256xf32>
  return %r, %b : tensor<?xf32>, tensor<256xf32>
}
