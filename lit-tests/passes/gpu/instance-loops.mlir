// RUN: terrace-opt %s --find-instances --canonicalize --dce | FileCheck %s
// RUN: %check-pass %s --find-instances

// A small buffer stays the thread's own. The instances' large ones lie side by side.
// CHECK-LABEL: @own_buffers
// CHECK: %[[ALL:.*]] = buffer.alloc [300, 9]
// CHECK: scan.parallel %[[I:.*]] to 9
// CHECK: buffer.alloc [2]
// CHECK: buffer.store %{{.*}}, %[[ALL]][7, %[[I]]]
func.func @own_buffers(%x: memref<9xf32>) -> memref<9xf32> {
  %y = buffer.alloc [9] : memref<9xf32>
  scan.for %i = 0 to 9 attributes {kernel.threads = 1} {
    %small = buffer.alloc [2] : memref<2xf32>
    %large = buffer.alloc [300] : memref<300xf32>
    %own = buffer.load %x[%i] : memref<9xf32>
    buffer.store %own, %small[1] : memref<2xf32>
    buffer.store %own, %large[7] : memref<300xf32>
    %sum = scan.for %t = 0 to 7 state(%total = %own : f32) {
      buffer.store %total, %large[%t] : memref<300xf32>
      buffer.store %total, %small[0] : memref<2xf32>
      %first = buffer.load %small[1] : memref<2xf32>
      %second = buffer.load %large[7] : memref<300xf32>
      %next = graph.fma %total, %first, %second : f32
      scan.yield %next : f32
    }
    buffer.store %sum, %y[%i] : memref<9xf32>
    scan.yield
  }
  return %y : memref<9xf32>
}

// The attribute alone does not make steps independent.
// CHECK-LABEL: @colliding
// CHECK-NOT: scan.parallel
func.func @colliding(%x: memref<8xf32>) -> memref<2xf32> {
  %y = buffer.alloc [2] : memref<2xf32>
  %two = arith.constant 2 : index
  scan.for %i = 0 to 8 attributes {kernel.threads = 1} {
    %own = buffer.load %x[%i] : memref<8xf32>
    %parity = graph.rem %i, %two : index
    buffer.store %own, %y[%parity] : memref<2xf32>
    scan.yield
  }
  return %y : memref<2xf32>
}
