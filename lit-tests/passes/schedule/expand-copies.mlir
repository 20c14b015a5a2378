// RUN: terrace-opt %s --expand-copies | FileCheck %s
// RUN: %check-pass %s --expand-copies

// CHECK-LABEL: @copy
// CHECK: structured.nest ([[I:%arg[0-9]+]] < 3, [[J:%arg[0-9]+]] < 4)
// CHECK-NEXT: [[X:%[0-9]+]] = buffer.load %arg0{{\[}}[[I]], [[J]]]
// CHECK-NEXT: buffer.store [[X]], %0{{\[}}[[I]], [[J]]]
// CHECK-NOT: buffer.copy
func.func @copy(%x: memref<3x4xi16>) -> memref<3x4xi16> {
  %y = buffer.alloc [3, 4] : memref<3x4xi16>
  buffer.copy %x, %y : memref<3x4xi16> to memref<3x4xi16>
  return %y : memref<3x4xi16>
}

// CHECK-LABEL: @no_copy
// CHECK-NEXT: return
func.func @no_copy(%x: memref<3xi16>) -> memref<3xi16> {
  return %x : memref<3xi16>
}

// CHECK-LABEL: @apply
// CHECK: structured.nest ({{.*}} < 3)
// CHECK: graph.exp
// CHECK-NOT: buffer.apply
func.func @apply(%x: memref<4xf64>) -> memref<4xf64> {
  buffer.apply exp %x[3] : memref<4xf64>
  return %x : memref<4xf64>
}
