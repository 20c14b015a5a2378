// RUN: terrace-opt %s --allow-unregistered-dialect --insert-probes | FileCheck %s

// An unknown op has no probes. A kernel in it has, even at the end of a block.
// CHECK-LABEL: @main
// CHECK-NEXT: "mine.region"
// CHECK-NEXT: host.probe 0
// CHECK-NEXT: structured.nest
// CHECK: host.probe 0 ends
// CHECK-NEXT: }, {
// CHECK-NEXT: "mine.end"
// CHECK-NOT: host.probe
func.func @main(%x: memref<512xf32>, %value: f32) {
  "mine.region"() ({
    structured.nest (%i < 512) {
      buffer.store %value, %x[%i] : memref<512xf32>
      graph.yield
    }
  }, {
    "mine.end"() : () -> ()
  }) : () -> ()
  return
}
