// RUN: terrace-opt %s --version-small-sizes --tile --select-kernels | FileCheck %s
// RUN: %check-pass %s --version-small-sizes --tile --select-kernels --vectorize

// Only the general version has a kernel and threads.
// CHECK-LABEL: @steps
// CHECK: scan.if
// CHECK: scan.for
// CHECK-NOT: buffer.contract
// CHECK-NOT: scan.parallel
// CHECK: } else {
// CHECK: scan.for
// CHECK: buffer.contract
// CHECK: scan.parallel
func.func @steps(%matrix: memref<?x?xf64>, %state: memref<?xf64>) {
  %zero = arith.constant 0.0 : f64
  %n = buffer.dim %state, 0 : memref<?xf64>
  %next = buffer.alloc [%n] : memref<?xf64>
  scan.for %t = 0 to 10 {
    structured.nest (%i < %n, reduce %j < %n) from(%zero) into(%next) {
      %a = buffer.load %matrix[%i, %j] : memref<?x?xf64>
      %x = buffer.load %state[%j] : memref<?xf64>
      %term = graph.mul %a, %x : f64
      graph.yield %term : f64
    } combine graph.add
    structured.nest (%i < %n) {
      %x = buffer.load %next[%i] : memref<?xf64>
      %sign = graph.sign %x : f64
      buffer.store %sign, %state[%i] : memref<?xf64>
      graph.yield
    }
    scan.yield
  }
  return
}

// CHECK-LABEL: @static
// CHECK-NOT: scan.if
func.func @static(%state: memref<5xf64>) {
  scan.for %t = 0 to 10 {
    structured.nest (%i < 5) {
      %x = buffer.load %state[%i] : memref<5xf64>
      %y = graph.add %x, %x : f64
      buffer.store %y, %state[%i] : memref<5xf64>
      graph.yield
    }
    scan.yield
  }
  return
}

// CHECK-LABEL: @size_changes
// CHECK-NOT: scan.if
func.func @size_changes(%state: memref<10xf64>) {
  scan.for %t = 0 to 10 {
    structured.nest (%i < %t) {
      %x = buffer.load %state[%i] : memref<10xf64>
      %y = graph.add %x, %x : f64
      buffer.store %y, %state[%i] : memref<10xf64>
      graph.yield
    }
    scan.yield
  }
  return
}
