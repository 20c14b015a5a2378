// RUN: terrace-opt %s --insert-polls | FileCheck %s
// RUN: %check-pass %s --insert-polls

// CHECK-LABEL: @unbounded
// CHECK: } do(
// CHECK: %[[GO:.*]] = host.may_continue : i1
// CHECK-NEXT: scan.assert %[[GO]], "the call was cancelled"
// CHECK-NEXT: scan.yield
func.func @unbounded(%start: ui8) -> ui8 {
  %two = graph.constant 2 : ui8
  %end = scan.while state(%x = %start : ui8) {
    %go = graph.compare gt, %x, %two : ui8
    scan.yield %go : i1
  } do(%x) {
    %half = graph.div %x, %two : ui8
    scan.yield %half : ui8
  }
  return %end : ui8
}

// The buffer bounds its steps.
// CHECK-LABEL: @walks_memory
// CHECK-NOT: host.may_continue
func.func @walks_memory(%x: memref<?xf32>) {
  %n = buffer.dim %x, 0 : memref<?xf32>
  scan.for %i = 1 to %n {
    %a = buffer.load %x[%i - 1] : memref<?xf32>
    %b = graph.add %a, %a : f32
    buffer.store %b, %x[%i] : memref<?xf32>
    scan.yield
  }
  return
}

// CHECK-LABEL: @stays_in_place
// CHECK: host.may_continue
func.func @stays_in_place(%x: memref<?xf32>) {
  %n = buffer.dim %x, 0 : memref<?xf32>
  scan.for %i = 0 to %n {
    %a = buffer.load %x[0] : memref<?xf32>
    %b = graph.add %a, %a : f32
    buffer.store %b, %x[0] : memref<?xf32>
    scan.yield
  }
  return
}

// Only the outer loop is long.
// CHECK-LABEL: @nested
// CHECK: scan.for
// CHECK-NEXT: scan.for
// CHECK-NOT: host.may_continue
// CHECK: scan.yield
// CHECK: host.may_continue
func.func @nested(%x: tensor<?xf32>, %start: f32) -> f32 {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %end = scan.for %i = 0 to %n state(%a = %start : f32) {
    %inner = scan.for %j = 0 to 100 state(%b = %a : f32) {
      %c = graph.sin %b : f32
      scan.yield %c : f32
    }
    scan.yield %inner : f32
  }
  return %end : f32
}

// CHECK-LABEL: @nest
// CHECK-NOT: host.may_continue
func.func @nest(%x: memref<?xf32>, %value: f32) -> memref<?xf32> {
  %n = buffer.dim %x, 0 : memref<?xf32>
  structured.nest (%i < %n) {
    buffer.store %value, %x[%i] : memref<?xf32>
    graph.yield
  }
  return %x : memref<?xf32>
}
