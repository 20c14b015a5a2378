// RUN: terrace-opt %s --insert-probes | FileCheck %s
// RUN: %check-pass %s --insert-probes

// CHECK-LABEL: @main
// CHECK-NEXT: host.probe 0
// CHECK-NEXT: scan.for
// CHECK-NEXT: host.probe 1
// CHECK-NEXT: structured.nest (%{{.*}} < 512)
// CHECK: host.probe 1 ends
// A small nest in a loop counts toward the loop.
// CHECK-NEXT: structured.nest (%{{.*}} < 8)
// CHECK-NOT: host.probe
// CHECK: scan.yield
// CHECK: host.probe 0 ends
func.func @main(%x: memref<512xf32>, %value: f32) -> memref<512xf32> {
  scan.for %t = 0 to 3 {
    structured.nest (%i < 512) {
      buffer.store %value, %x[%i] : memref<512xf32>
      graph.yield
    }
    structured.nest (%i < 8) {
      %negated = graph.neg %value : f32
      buffer.store %negated, %x[%i] : memref<512xf32>
      graph.yield
    }
    scan.yield
  }
  return %x : memref<512xf32>
}
