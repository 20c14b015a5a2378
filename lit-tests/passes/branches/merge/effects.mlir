// RUN: terrace-opt %s --merge-branches | FileCheck %s
// RUN: %check-pass %s --merge-branches

// CHECK-LABEL: @stores_in_order
// CHECK-NEXT: scan.if
// CHECK-NEXT: buffer.store %arg1
// CHECK-NEXT: buffer.store %arg2
// CHECK-NEXT: scan.yield
func.func @stores_in_order(%c: i1, %x: f32, %y: f32, %cell: memref<f32>) -> f32 {
  scan.if %c {
    buffer.store %x, %cell[] : memref<f32>
    scan.yield
  }
  scan.if %c {
    buffer.store %y, %cell[] : memref<f32>
    scan.yield
  }
  %r = buffer.load %cell[] : memref<f32>
  return %r : f32
}

// The load stays after the store. The pure branch may come before it.
// CHECK-LABEL: @load_follows
// CHECK-NEXT: scan.if
// CHECK-NOT: scan.if
// CHECK: buffer.load
// CHECK-NEXT: return
func.func @load_follows(%c: i1, %x: f32, %y: f32, %cell: memref<f32>) -> (f32, f32) {
  scan.if %c {
    buffer.store %x, %cell[] : memref<f32>
    scan.yield
  }
  %seen = buffer.load %cell[] : memref<f32>
  %r = scan.if %c -> f32 { scan.yield %x : f32 } else { scan.yield %y : f32 }
  return %seen, %r : f32, f32
}

// CHECK-LABEL: @load_between_stores
// CHECK: scan.if
// CHECK: buffer.load
// CHECK: scan.if
func.func @load_between_stores(%c: i1, %x: f32, %y: f32, %cell: memref<f32>) -> f32 {
  scan.if %c {
    buffer.store %x, %cell[] : memref<f32>
    scan.yield
  }
  %seen = buffer.load %cell[] : memref<f32>
  scan.if %c {
    buffer.store %y, %cell[] : memref<f32>
    scan.yield
  }
  return %seen : f32
}

// The read must not pass the assertion that guards it.
// CHECK-LABEL: @guarded
// CHECK: scan.if
// CHECK: scan.assert
// CHECK: scan.if
func.func @guarded(%c: i1, %i: index, %n: index, %t: tensor<8xf32>, %x: f32) -> f32 {
  %eight = graph.constant 8 : index
  %a = scan.if %c -> index { scan.yield %i : index } else { scan.yield %n : index }
  %fits = graph.compare lt, %a, %eight : index
  scan.assert %fits, "out of range"
  %b = scan.if %c -> f32 {
    %element = graph.extract %t[%i] : tensor<8xf32>
    scan.yield %element : f32
  } else {
    scan.yield %x : f32
  }
  return %b : f32
}
