// RUN: terrace-opt %s --expand-half-floats | FileCheck %s
// RUN: %check-pass %s --expand-half-floats

// Eight lanes would not fit a register once widened, so they go one by one. Changing signs needs no widening.
// CHECK-NOT: vector<8xf32>
// CHECK-COUNT-8: graph.sqrt {{.*}} : f32
// CHECK: vector.from_elements {{.*}} : vector<8xui16>
// CHECK-NEXT: graph.xor {{.*}} : vector<8xui16>
func.func @roots(%data: memref<8xbf16>) -> memref<8xbf16> {
  %x = buffer.load %data[0] : memref<8xbf16> as vector<8xbf16>
  %root = graph.sqrt %x : vector<8xbf16>
  %negated = graph.neg %root : vector<8xbf16>
  buffer.store %negated, %data[0] : memref<8xbf16>
  return %data : memref<8xbf16>
}
