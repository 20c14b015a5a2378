// RUN: terrace-opt %s --place-on-device -o %t.once
// RUN: FileCheck %s < %t.once
// RUN: terrace-opt %t.once --find-instances --place-on-device | diff - %t.once
// RUN: %check-pass %s --place-on-device

// A small loop is one kernel. Its step count stays on the host.
// CHECK-LABEL: @small_loop
// CHECK: %[[X:.*]] = buffer.alloc [50] {device}
// CHECK-NEXT: kernel.upload %arg0, %[[X]]
// CHECK-NOT: kernel.upload
// CHECK: buffer.load %arg1[]
// CHECK: scan.parallel %{{.*}} to 1 attributes {kernel.threads = 1
// CHECK-NEXT: scan.for
// CHECK-NOT: scan.parallel
// CHECK: kernel.download
func.func @small_loop(%x: memref<50xf32>, %steps: memref<index>) -> memref<f32> {
  %zero = arith.constant 0.0 : f32
  %n = buffer.load %steps[] : memref<index>
  %sum = scan.for %t = 0 to %n state(%s = %zero : f32) {
    %v = buffer.load %x[%t] : memref<50xf32>
    %next = graph.fma %s, %s, %v : f32
    scan.yield %next : f32
  }
  %out = buffer.alloc [] : memref<f32>
  buffer.store %sum, %out[] : memref<f32>
  return %out : memref<f32>
}

// The host drives a large loop. Both its states stay on the device, the scalar in a cell.
// CHECK-LABEL: @large_loop
// CHECK: kernel.upload
// CHECK: scan.for %{{.*}} = 0 to 2 {
// CHECK-NOT: kernel.{{read|upload|download}}
// CHECK: structured.nest
// CHECK-NEXT: buffer.load %{{.*}}[0] : memref<1xf32>
// CHECK-NOT: kernel.read
// CHECK: kernel.download
func.func @large_loop(%x: memref<33000xf32>) -> memref<33000xf32> {
  %one = arith.constant 1.0 : f32
  %y = buffer.alloc [33000] : memref<33000xf32>
  %last = scan.for %t = 0 to 2 state(%scale = %one : f32) {
    structured.nest (%i < 33000) {
      %v = buffer.load %x[%i] : memref<33000xf32>
      %w = graph.mul %v, %scale : f32
      buffer.store %w, %y[%i] : memref<33000xf32>
      graph.yield
    }
    %next = buffer.load %y[7] : memref<33000xf32>
    scan.yield %next : f32
  }
  return %y : memref<33000xf32>
}

// Only the condition of a branch that the host takes comes down.
// CHECK-LABEL: @large_branch
// CHECK: %[[TAKEN:.*]] = kernel.read %{{.*}} : memref<i1>
// CHECK: scan.if %[[TAKEN]]
func.func @large_branch(%x: memref<33000xf32>) -> memref<1xf32> {
  %zero = arith.constant 0.0 : f32
  %out = buffer.alloc [1] : memref<1xf32>
  %first = buffer.load %x[0] : memref<33000xf32>
  buffer.store %first, %out[0] : memref<1xf32>
  %is_positive = graph.compare gt, %first, %zero : f32
  scan.if %is_positive {
    structured.nest (%k < 1, reduce %i < 33000) from(%zero) into(%out) {
      %v = buffer.load %x[%i] : memref<33000xf32>
      graph.yield %v : f32
    } combine graph.add
    scan.yield
  }
  return %out : memref<1xf32>
}
