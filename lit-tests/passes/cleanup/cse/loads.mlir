// RUN: terrace-opt %s --cse | FileCheck %s
// RUN: %check-pass %s --cse

// CHECK-LABEL: @repeated
// CHECK-NEXT: buffer.load
// CHECK-NEXT: buffer.load {{.*}} as i32
// CHECK-NEXT: return %0, %0, %1
func.func @repeated(%m: memref<8xf32>, %i: index) -> (f32, f32, i32) {
  %a = buffer.load %m[%i] : memref<8xf32>
  %b = buffer.load %m[%i] : memref<8xf32>
  %c = buffer.load %m[%i] : memref<8xf32> as i32
  return %a, %b, %c : f32, f32, i32
}

// CHECK-LABEL: @other_places
// CHECK-COUNT-2: buffer.alloc
// CHECK-NOT: buffer.load
// CHECK: return %arg0, %arg1
func.func @other_places(%x: f32, %y: f32, %i: index, %c: i1) -> (f32, f32) {
  %m = buffer.alloc [8] : memref<8xf32>
  %n = buffer.alloc [8] : memref<8xf32>
  buffer.store %x, %m[%i] : memref<8xf32>
  buffer.store %y, %m[%i + 1] : memref<8xf32>
  buffer.store %y, %n[%i] : memref<8xf32>
  %true = graph.constant true
  scan.assert %true, "it holds"
  %a = buffer.load %m[%i] : memref<8xf32>
  %b = buffer.load %m[%i + 1] : memref<8xf32>
  return %a, %b : f32, f32
}

// CHECK-LABEL: @unrelated_indices
// CHECK: buffer.load
func.func @unrelated_indices(%x: f32, %y: f32, %i: index, %j: index) -> f32 {
  %m = buffer.alloc [8] : memref<8xf32>
  buffer.store %x, %m[%i] : memref<8xf32>
  buffer.store %y, %m[%j] : memref<8xf32>
  buffer.store %y, %m[%i + 1] : memref<8xf32>
  %a = buffer.load %m[%i] : memref<8xf32>
  return %a : f32
}

// CHECK-LABEL: @lanes
// CHECK: %[[A:.*]] = buffer.load %0[3]
// CHECK-NEXT: return %[[A]], %arg0
func.func @lanes(%x: f32, %y: f32) -> (f32, f32) {
  %m = buffer.alloc [8] : memref<8xf32>
  buffer.store %x, %m[3] : memref<8xf32>
  buffer.store %x, %m[4] : memref<8xf32>
  %v = vector.broadcast %y : f32 to vector<4xf32>
  buffer.store %v, %m[0] : memref<8xf32>
  %a = buffer.load %m[3] : memref<8xf32>
  %b = buffer.load %m[4] : memref<8xf32>
  return %a, %b : f32, f32
}
