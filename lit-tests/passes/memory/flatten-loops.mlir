// RUN: terrace-opt %s --flatten-buffers | FileCheck %s
// RUN: %check-pass %s --flatten-buffers

// What the inner loop does not change is in one address before it, which accesses share.
// CHECK-LABEL: func.func @rows
// CHECK-SAME: (%[[A:.*]]: memref
// CHECK: scan.for %[[I:.*]] = 0 to 3
// CHECK-NEXT: %[[ROW:.*]] = buffer.flatten %[[A]][%[[I]] * 16]
// CHECK-NEXT: scan.for %[[J:.*]] = 0 to 4
// CHECK-NEXT: buffer.load %[[ROW]][%[[J]] * 2 + 8]
// CHECK-NEXT: buffer.store %{{.*}}, %[[ROW]][%[[J]]]
func.func @rows(%a: memref<3x16xf32>) -> memref<3x16xf32> {
  scan.for %i = 0 to 3 {
    scan.for %j = 0 to 4 {
      %tile = buffer.subview %a[%i, 8] sizes [1, 4] strides [1, 2]
        : memref<3x16xf32> -> memref<1x4xf32, strided<[16, 2], offset: ?>>
      %x = buffer.load %tile[0, %j] : memref<1x4xf32, strided<[16, 2], offset: ?>>
      buffer.store %x, %a[%i, %j] : memref<3x16xf32>
      scan.yield
    }
    scan.yield
  }
  return %a : memref<3x16xf32>
}

// A dynamic stride is multiplied outside the inner loop too.
// CHECK-LABEL: func.func @dynamic_stride
// CHECK: scan.for %[[I:.*]] = 0 to 3
// CHECK: %[[START:.*]] = graph.mul %[[I]],
// CHECK: %[[ROW:.*]] = buffer.flatten %{{.*}}[%[[START]]]
// CHECK: scan.for %[[J:.*]] = 0 to
// CHECK-NEXT: buffer.store %{{.*}}, %[[ROW]][%[[J]]]
func.func @dynamic_stride(%a: memref<3x?xf32>, %x: f32) -> memref<3x?xf32> {
  %n = buffer.dim %a, 1 : memref<3x?xf32>
  scan.for %i = 0 to 3 {
    scan.for %j = 0 to %n - 1 {
      buffer.store %x, %a[%i, %j] : memref<3x?xf32>
      scan.yield
    }
    scan.yield
  }
  return %a : memref<3x?xf32>
}

// Nothing can leave a loop whose state is the buffer.
// CHECK-LABEL: func.func @carried_root
// CHECK: scan.for %[[I:.*]] = 0 to 2 state(%[[STATE:[a-z0-9_]*]] =
// CHECK-NEXT: %[[FLAT:.*]] = buffer.flatten %[[STATE]][0]
// CHECK-NEXT: buffer.store %{{.*}}, %[[FLAT]][%[[I]] * 4 + 1]
func.func @carried_root(%a: memref<2x4xf32>, %b: memref<2x4xf32>, %x: f32) -> (memref<2x4xf32>, memref<2x4xf32>) {
  %c, %d = scan.for %i = 0 to 2 state(%p = %a : memref<2x4xf32>, %q = %b : memref<2x4xf32>) {
    buffer.store %x, %p[%i, 1] : memref<2x4xf32>
    scan.yield %q, %p : memref<2x4xf32>, memref<2x4xf32>
  }
  return %c, %d : memref<2x4xf32>, memref<2x4xf32>
}
