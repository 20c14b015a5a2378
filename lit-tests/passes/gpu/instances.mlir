// RUN: terrace-opt %s --find-instances --canonicalize --dce | FileCheck %s
// RUN: %check-pass %s --find-instances

// The loop moves inside, and the state becomes the thread's own.
// CHECK-LABEL: @series
// CHECK: scan.parallel %{{.*}} to 100 attributes {kernel.threads = 1
// CHECK: %[[OWN:.*]] = buffer.alloc [1]
// CHECK: scan.for
// CHECK: buffer.store %{{.*}}, %[[OWN]][0]
func.func @series(%start: memref<100xf32>, %xs: memref<6x100xf32>) -> memref<100xf32> {
  %state = buffer.alloc [100] : memref<100xf32>
  buffer.copy %start, %state : memref<100xf32> to memref<100xf32>
  scan.for %t = 0 to 6 {
    structured.nest (%i < 100) {
      %y = buffer.load %state[%i] : memref<100xf32>
      %x = buffer.load %xs[%t, %i] : memref<6x100xf32>
      %next = graph.mul %y, %x : f32
      buffer.store %next, %state[%i] : memref<100xf32>
      graph.yield
    }
    scan.yield
  }
  return %state : memref<100xf32>
}

// A step reads its neighbour's state, so the series are not independent.
// CHECK-LABEL: @coupled
// CHECK-NOT: scan.parallel
func.func @coupled(%start: memref<100xf32>) -> memref<100xf32> {
  %state = buffer.alloc [100] : memref<100xf32>
  %other = buffer.alloc [100] : memref<100xf32>
  buffer.copy %start, %state : memref<100xf32> to memref<100xf32>
  scan.for %t = 0 to 6 {
    structured.nest (%i < 100) {
      %y = buffer.load %state[%i * -1 + 99] : memref<100xf32>
      buffer.store %y, %other[%i] : memref<100xf32>
      graph.yield
    }
    structured.nest (%i < 100) {
      %y = buffer.load %other[%i] : memref<100xf32>
      %next = graph.add %y, %y : f32
      buffer.store %next, %state[%i] : memref<100xf32>
      graph.yield
    }
    scan.yield
  }
  return %state : memref<100xf32>
}

// Each row gets a block, and its maximum never leaves that.
// CHECK-LABEL: @rows
// CHECK: scan.parallel %{{.*}} to 10 attributes {kernel.threads = 128
// CHECK: buffer.alloc [1]
// CHECK: reduce
// CHECK: graph.sub
// CHECK: scan.yield
func.func @rows(%x: memref<10x300xf32>) -> memref<10x300xf32> {
  %low = arith.constant -9.0 : f32
  %max = buffer.alloc [10] : memref<10xf32>
  structured.nest (%i < 10, reduce %j < 300) from(%low) into(%max) {
    %v = buffer.load %x[%i, %j] : memref<10x300xf32>
    graph.yield %v : f32
  } combine graph.max
  %y = buffer.alloc [10, 300] : memref<10x300xf32>
  structured.nest (%i < 10, %j < 300) {
    %v = buffer.load %x[%i, %j] : memref<10x300xf32>
    %m = buffer.load %max[%i] : memref<10xf32>
    %d = graph.sub %v, %m : f32
    buffer.store %d, %y[%i, %j] : memref<10x300xf32>
    graph.yield
  }
  return %y : memref<10x300xf32>
}

// The second nest needs another row's maximum.
// CHECK-LABEL: @crossed_rows
// CHECK-NOT: scan.parallel
func.func @crossed_rows(%x: memref<50x50xf32>) -> memref<50x50xf32> {
  %low = arith.constant -9.0 : f32
  %max = buffer.alloc [50] : memref<50xf32>
  structured.nest (%i < 50, reduce %j < 50) from(%low) into(%max) {
    %v = buffer.load %x[%i, %j] : memref<50x50xf32>
    graph.yield %v : f32
  } combine graph.max
  %y = buffer.alloc [50, 50] : memref<50x50xf32>
  structured.nest (%i < 50, %j < 50) {
    %v = buffer.load %max[%i] : memref<50xf32>
    %m = buffer.load %max[%j] : memref<50xf32>
    %d = graph.sub %v, %m : f32
    buffer.store %d, %y[%i, %j] : memref<50x50xf32>
    graph.yield
  }
  return %y : memref<50x50xf32>
}

// Only one of the two rows is read, and the other may never have been written, so the buffer is not copied.
// CHECK-LABEL: @partly_read
// CHECK: scan.parallel
// CHECK-NOT: buffer.alloc
// CHECK: return
func.func @partly_read(%start: memref<100xf32>) -> memref<100xf32> {
  %state = buffer.alloc [2, 100] : memref<2x100xf32>
  %row = buffer.subview %state[1, 0] sizes [1, 100] strides [1, 1] : memref<2x100xf32> -> memref<1x100xf32>
  %flat = buffer.reshape %row to [100] : memref<1x100xf32> -> memref<100xf32>
  buffer.copy %start, %flat : memref<100xf32> to memref<100xf32>
  scan.for %t = 0 to 6 {
    structured.nest (%i < 100) {
      %y = buffer.load %state[1, %i] : memref<2x100xf32>
      %next = graph.add %y, %y : f32
      buffer.store %next, %state[1, %i] : memref<2x100xf32>
      graph.yield
    }
    scan.yield
  }
  return %flat : memref<100xf32>
}
