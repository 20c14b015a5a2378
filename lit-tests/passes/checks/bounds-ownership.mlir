// RUN: terrace-opt %s --insert-bounds-checks -o %t
// RUN: FileCheck %s --input-file %t
// RUN: terrace run %t --backend interp --entry fresh --input 2 | FileCheck %s --check-prefix FRESH
// RUN: terrace run %t --backend interp --entry overlap --input '[1, 2, 3, 4]' | FileCheck %s --check-prefix OVERLAP

// FRESH: {{\[}}[0, 0],
// FRESH-NEXT: [0, 0]]
func.func @fresh(%n: index) -> memref<?x2xi32> {
  %a = buffer.alloc [%n, 2] : memref<?x2xi32>
  return %a : memref<?x2xi32>
}

// OVERLAP: [1, 1, 2, 3]
func.func @overlap(%a: memref<4xi32>) -> memref<4xi32> {
  %front = buffer.subview %a[0] sizes [3] strides [1] : memref<4xi32> -> memref<3xi32>
  %back = buffer.subview %a[1] sizes [3] strides [1] : memref<4xi32> -> memref<3xi32>
  buffer.copy %front, %back : memref<3xi32> to memref<3xi32>
  return %a : memref<4xi32>
}

// Only the argument that is written is copied.
// CHECK-LABEL: func.func @written
// CHECK-SAME: (%[[FROM:.*]]: memref<4xf32>, %[[TO:.*]]: memref<4xf32>)
// CHECK-NEXT: %[[PRIVATE:.*]] = buffer.alloc
// CHECK-NEXT: buffer.copy %[[TO]], %[[PRIVATE]]
// CHECK-NEXT: buffer.copy %[[FROM]], %[[PRIVATE]]
// CHECK-NEXT: return %[[PRIVATE]]
func.func @written(%from: memref<4xf32>, %to: memref<4xf32>) -> memref<4xf32> {
  buffer.copy %from, %to : memref<4xf32> to memref<4xf32>
  return %to : memref<4xf32>
}

// CHECK-LABEL: func.func @returned_twice
// CHECK: %[[FIRST:.*]] = buffer.alloc
// CHECK: %[[SECOND:.*]] = buffer.alloc
// CHECK: return %[[FIRST]], %[[SECOND]]
func.func @returned_twice(%a: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>) {
  return %a, %a : memref<4xf32>, memref<4xf32>
}
