// RUN: terrace-opt %s --insert-checks --lower-scans --scalarize --decompose --fuse --bufferize | FileCheck %s

// A step writes its row straight into the trace that grows, and never copies the trace.

// CHECK-COUNT-2: scan.while
// CHECK-NOT: buffer.alloc
// CHECK: buffer.resize
func.func @main(%row: tensor<40xf32>, %last: index) -> tensor<?x40xf32> {
  %r = scan.scan %t trace(tensor<?x40xf32>) {
    %done = graph.compare ge, %t, %last : index
    scan.next emit %row : tensor<40xf32> until %done
  }
  return %r : tensor<?x40xf32>
}
