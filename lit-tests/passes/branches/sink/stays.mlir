// RUN: terrace-opt %s --sink-into-branches | FileCheck %s
// RUN: %check-pass %s --sink-into-branches

// CHECK-LABEL: @branch_in_loop
// CHECK-NEXT: graph.exp
func.func @branch_in_loop(%c: i1, %x: f32) -> f32 {
  %e = graph.exp %x : f32
  %r = scan.for %i = 0 to 3 state(%s = %x : f32) {
    %next = scan.if %c -> f32 { scan.yield %e : f32 } else { scan.yield %s : f32 }
    scan.yield %next : f32
  }
  return %r : f32
}

// CHECK-LABEL: @used_afterwards
// CHECK-NEXT: graph.exp
func.func @used_afterwards(%c: i1, %x: f32) -> (f32, f32) {
  %e = graph.exp %x : f32
  %r = scan.if %c -> f32 { scan.yield %e : f32 } else { scan.yield %x : f32 }
  return %r, %e : f32, f32
}

// CHECK-LABEL: @load
// CHECK-NEXT: buffer.load
func.func @load(%c: i1, %x: f32, %cell: memref<f32>) -> f32 {
  %old = buffer.load %cell[] : memref<f32>
  buffer.store %x, %cell[] : memref<f32>
  %r = scan.if %c -> f32 { scan.yield %old : f32 } else { scan.yield %x : f32 }
  return %r : f32
}

// Reading the old tensor later would keep the update from working in place.
// CHECK-LABEL: @read_before_update
// CHECK-NEXT: graph.extract
func.func @read_before_update(%c: i1, %x: f32, %t: tensor<100xf32>) -> (f32, tensor<100xf32>) {
  %old = graph.extract %t[3] : tensor<100xf32>
  %u = graph.insert %t[3] with %x : tensor<100xf32>
  %r = scan.if %c -> f32 { scan.yield %old : f32 } else { scan.yield %x : f32 }
  return %r, %u : f32, tensor<100xf32>
}
