// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @expanded
// CHECK-NEXT: scan.for %[[I:.*]] = 2 to %arg1 + 2
// CHECK-NEXT: buffer.load %arg0[%[[I]] * 2 + 2]
func.func @expanded(%m: memref<16xf32>, %n: index, %x: f32) -> f32 {
  %two = graph.constant 2 : index
  %end = graph.add %n, %two : index
  %r = scan.for %i = %two to %end state(%s = %x : f32) {
    %j = graph.mul %two, %i : index
    %y = buffer.load %m[%j + %two] : memref<16xf32>
    %t = graph.add %s, %y : f32
    scan.yield %t : f32
  }
  return %r : f32
}

// A size decides the type.
// CHECK-LABEL: @sizes_stay
// CHECK: graph.slice %arg0[2] sizes [%0]
func.func @sizes_stay(%x: tensor<8xf32>) -> tensor<?xf32> {
  %two = graph.constant 2 : index
  %a = graph.slice %x[%two] sizes [%two] strides [1] : tensor<8xf32> -> tensor<?xf32>
  return %a : tensor<?xf32>
}

// CHECK-LABEL: @dims
// CHECK-NEXT: arith.constant 3 : index
// CHECK-NEXT: graph.dim %arg0, 0
// CHECK-NEXT: return %0, %1, %arg1
func.func @dims(%x: tensor<?x3xf32>, %n: index) -> (index, index, index) {
  %a = graph.transpose %x dims [1, 0] : tensor<?x3xf32> -> tensor<3x?xf32>
  %m = buffer.alloc [%n] : memref<?xf32>
  %rows = graph.dim %a, 0 : tensor<3x?xf32>
  %columns = graph.dim %a, 1 : tensor<3x?xf32>
  %length = buffer.dim %m, 0 : memref<?xf32>
  return %rows, %columns, %length : index, index, index
}
