// RUN: terrace-opt %s --outline-host-ops --bufferize | FileCheck %s
// RUN: terrace-opt %s --outline-host-ops | terrace-opt --mlir-print-op-generic | terrace-opt --bufferize | FileCheck %s

// A strided argument is copied, and the result is the host's own buffer.
// CHECK-LABEL: func.func @strided
// CHECK: buffer.copy %{{.*}}, %[[COPY:.*]] :
// CHECK: %[[RESULT:.*]] = host.invoke @host1(%[[COPY]]) : (memref<4xf32>) -> memref<?xf32>
// CHECK: buffer.copy %[[RESULT]],
func.func @strided(%x: tensor<8xf32>) -> tensor<?xf32> {
  %even = graph.slice %x[0] sizes [4] strides [2] : tensor<8xf32> -> tensor<4xf32>
  %y = host.apply "unique"(%even) : (tensor<4xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// The loop around a call stays.
// CHECK-LABEL: func.func @looped
// CHECK: scan.for
// CHECK-NEXT: host.invoke @host2() : () -> ()
func.func @looped() {
  scan.for %i = 0 to 3 {
    host.call "tick"() : () -> ()
    scan.yield
  }
  return
}

// CHECK-LABEL: func.func @host0
// CHECK-NOT: host.invoke
// CHECK: return
func.func @host0(%x: f32) -> f32 {
  %y = graph.neg %x : f32
  return %y : f32
}

// Passes leave these on tensors.
// CHECK-LABEL: host.func @host1(%arg0: tensor<4xf32>) {
// CHECK-NEXT: %0 = host.apply "unique"(%arg0) : (tensor<4xf32>) -> tensor<?xf32>
// CHECK-NEXT: scan.yield %0
// CHECK-LABEL: host.func @host2() {
