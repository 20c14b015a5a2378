// RUN: terrace-opt %s --convert-graph-to-arith | FileCheck %s
// RUN: %check-pass %s --convert-graph-to-arith

// Values become signless, loop states too, and buffers keep their types.
// CHECK-LABEL: @largest(%arg0: memref<4xui8>) -> i32
// CHECK: arith.constant -56 : i8
// CHECK: scan.for {{.*}} : i8)
// CHECK-NEXT: buffer.load {{.*}} : memref<4xui8> as i8
// CHECK-NEXT: arith.maxui
// CHECK: arith.extui {{.*}} : i8 to i32
// CHECK-NEXT: return
func.func @largest(%in: memref<4xui8>) -> i32 {
  %start = graph.opaque_constant 200 : ui8
  %largest = scan.for %i = 0 to 4 step 1 state(%so_far = %start : ui8) {
    %x = buffer.load %in[%i] : memref<4xui8>
    %next = graph.max %so_far, %x : ui8
    scan.yield %next : ui8
  }
  %wide = graph.convert %largest : ui8 to ui32
  %signed = graph.bitcast %wide : ui32 to i32
  return %signed : i32
}
