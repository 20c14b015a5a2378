// RUN: terrace-opt %s --plan-memory | FileCheck %s
// RUN: %check-pass %s --plan-memory

// A lifetime starts at the first use, so the third buffer takes the place of the first.
// CHECK-LABEL: func.func @chain
// CHECK-NEXT: %[[ARENA:.*]] = buffer.arena : memref<64xi8>
// CHECK-NEXT: buffer.view %[[ARENA]][0]
// CHECK-NEXT: buffer.view %[[ARENA]][32]
// CHECK-NEXT: buffer.view %[[ARENA]][0]
// CHECK-NEXT: buffer.output 0
func.func @chain(%x: memref<8xf32>) -> memref<8xf32> {
  %a = buffer.alloc [8] : memref<8xf32>
  %b = buffer.alloc [8] : memref<8xf32>
  %c = buffer.alloc [8] : memref<8xf32>
  %d = buffer.alloc [8] : memref<8xf32>
  buffer.copy %x, %a : memref<8xf32> to memref<8xf32>
  buffer.copy %a, %b : memref<8xf32> to memref<8xf32>
  buffer.copy %b, %c : memref<8xf32> to memref<8xf32>
  buffer.copy %c, %d : memref<8xf32> to memref<8xf32>
  return %d : memref<8xf32>
}

// CHECK-LABEL: func.func @branches
// CHECK-NEXT: buffer.arena : memref<16xi8>
func.func @branches(%which: i1, %x: f32) -> f32 {
  %y = scan.if %which -> f32 {
    %a = buffer.alloc [4] : memref<4xf32>
    buffer.store %x, %a[1] : memref<4xf32>
    %v = buffer.load %a[1] : memref<4xf32>
    scan.yield %v : f32
  } else {
    %b = buffer.alloc [4] : memref<4xf32>
    buffer.store %x, %b[2] : memref<4xf32>
    %v = buffer.load %b[2] : memref<4xf32>
    scan.yield %v : f32
  }
  return %y : f32
}

// CHECK-LABEL: func.func @private_to_a_step
// CHECK-NEXT: scan.parallel
// CHECK-NEXT: %[[ARENA:.*]] = buffer.arena : memref<16xi8>
// CHECK-NEXT: buffer.view %[[ARENA]][0]
func.func @private_to_a_step(%out: memref<4xf32>, %x: f32) -> memref<4xf32> {
  scan.parallel %i to 4 {
    %scratch = buffer.alloc [] : memref<f32>
    buffer.store %x, %scratch[] : memref<f32>
    %y = buffer.load %scratch[] : memref<f32>
    buffer.store %y, %out[%i] : memref<4xf32>
    scan.yield
  }
  return %out : memref<4xf32>
}

// CHECK-LABEL: func.func @dynamic
// CHECK-NEXT: buffer.dim
// CHECK-NEXT: buffer.output 0 sizes(
func.func @dynamic(%x: memref<?xf32>) -> memref<?xf32> {
  %n = buffer.dim %x, 0 : memref<?xf32>
  %a = buffer.alloc [%n] : memref<?xf32>
  buffer.copy %x, %a : memref<?xf32> to memref<?xf32>
  return %a : memref<?xf32>
}
