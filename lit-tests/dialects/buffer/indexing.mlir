// RUN: %round-trip

// CHECK: buffer.sort %arg0 into %arg1 along 0 : memref<9xf32> precedes(
// CHECK: buffer.scatter %arg0 at %arg2 axes [0] with %arg3 : memref<9xf32>, memref<5xi32>, memref<5x1xf32> combine graph.add
func.func @main(%x: memref<9xf32>, %sorted: memref<9xf32>, %places: memref<5xi32>, %updates: memref<5x1xf32>) {
  buffer.sort %x into %sorted along 0 : memref<9xf32> precedes(%a: f32, %b: f32) {
    %less = graph.compare lt, %a, %b : f32
    graph.yield %less : i1
  }
  buffer.scatter %x at %places axes [0] with %updates : memref<9xf32>, memref<5xi32>, memref<5x1xf32> combine graph.add
  return
}
