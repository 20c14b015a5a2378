// RUN: terrace-opt %s --expand-half-floats | FileCheck %s
// RUN: %check-pass %s --expand-half-floats

// Constants, states, loads and stores hold bits. Buffers keep their types.
// CHECK: graph.constant 15360 : ui16
// CHECK: vector.broadcast {{.*}} : ui16 to vector<4xui16>
// CHECK: scan.for {{.*}} : vector<4xui16>)
// CHECK-NEXT: buffer.load {{.*}} : memref<8xf16> as vector<4xui16>
// CHECK: graph.add {{.*}} : vector<4xf32>
// CHECK: buffer.store
func.func @running_sums(%data: memref<8xf16>) -> memref<8xf16> {
  %one = arith.constant 1.0 : f16
  %ones = vector.broadcast %one : f16 to vector<4xf16>
  %last = scan.for %i = 0 to 8 step 4 state(%sum = %ones : vector<4xf16>) {
    %x = buffer.load %data[%i] : memref<8xf16> as vector<4xf16>
    %next = graph.add %sum, %x : vector<4xf16>
    buffer.store %next, %data[%i] : memref<8xf16>
    scan.yield %next : vector<4xf16>
  }
  return %data : memref<8xf16>
}
