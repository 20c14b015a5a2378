// RUN: terrace-opt %s --bufferize | FileCheck %s
// RUN: %check-pass %s --bufferize
// RUN: %check-pass %s --bufferize --elide-copies

// CHECK-LABEL: @results_are_distinct
// CHECK: buffer.copy %arg0, [[A:%[0-9]+]]
// CHECK: buffer.copy %arg0, [[B:%[0-9]+]]
// CHECK: return [[A]], [[B]]
func.func @results_are_distinct(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  return %x, %x : tensor<?xf32>, tensor<?xf32>
}

// A cycle of three takes one temporary.
// CHECK-LABEL: @rotate
// CHECK: scan.for
// CHECK-NEXT: buffer.alloc
// CHECK-COUNT-4: buffer.copy
// CHECK-NEXT: scan.yield
func.func @rotate(%a: tensor<9xi32>, %b: tensor<9xi32>, %c: tensor<9xi32>) -> (tensor<9xi32>, tensor<9xi32>, tensor<9xi32>) {
  %r:3 = scan.for %i = 0 to 4 state(%x = %a : tensor<9xi32>, %y = %b : tensor<9xi32>, %z = %c : tensor<9xi32>) {
    scan.yield %y, %z, %x : tensor<9xi32>, tensor<9xi32>, tensor<9xi32>
  }
  return %r#0, %r#1, %r#2 : tensor<9xi32>, tensor<9xi32>, tensor<9xi32>
}

// CHECK-LABEL: @overlapping_update
// CHECK-COUNT-3: buffer.copy
func.func @overlapping_update(%x: tensor<9xf32>, %y: f32) -> tensor<9xf32> {
  %t = graph.insert %x[0] with %y : tensor<9xf32>
  %head = graph.slice %t[0] sizes [8] strides [1] : tensor<9xf32> -> tensor<8xf32>
  %shifted = graph.update %t[1] strides [1] with %head : tensor<8xf32> into tensor<9xf32>
  return %shifted : tensor<9xf32>
}

// CHECK-LABEL: @branches_of_other_sizes
// CHECK: scan.if {{.*}} -> memref<?xf32>
func.func @branches_of_other_sizes(%c: i1, %a: tensor<?xf32>) -> tensor<?xf32> {
  %n = graph.dim %a, 0 : tensor<?xf32>
  %r = scan.if %c -> tensor<?xf32> {
    %tail = graph.slice %a[1] sizes [%n - 1] strides [1] : tensor<?xf32> -> tensor<?xf32>
    scan.yield %tail : tensor<?xf32>
  } else {
    scan.yield %a : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
