// RUN: terrace-opt %s --lower-scans | FileCheck %s
// RUN: %check-pass %s --lower-scans
// RUN: %check-pass %s --insert-checks --lower-scans --scalarize --decompose --fuse --bufferize
// RUN: terrace run %s | FileCheck %s --check-prefix=RESULT

// Each step runs once, though the trace outgrows its room several times.

// CHECK: buffer.load
// CHECK-NOT: scan.while
// RESULT: tensor<100xi32> = [1, 2, 3,
// RESULT: i32 = 100
func.func @main() -> (tensor<?xi32>, i32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %last = graph.constant 100 : i32
  %calls = buffer.alloc [] : memref<i32>
  buffer.store %zero, %calls[] : memref<i32>
  %r = scan.scan %t trace(tensor<?xi32>) {
    %before = buffer.load %calls[] : memref<i32>
    %now = graph.add %before, %one : i32
    buffer.store %now, %calls[] : memref<i32>
    %row = graph.from_elements %now : tensor<i32>
    %done = graph.compare ge, %now, %last : i32
    scan.next emit %row : tensor<i32> until %done
  }
  %total = buffer.load %calls[] : memref<i32>
  return %r, %total : tensor<?xi32>, i32
}
