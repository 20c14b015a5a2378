// A parallel loop becomes a task, unless it is inside one or allocates.

// RUN: terrace-opt %s --lower-calling-convention | FileCheck %s

// CHECK-LABEL: func.func @main.task0
// CHECK-SAME: (%[[ENVIRONMENT:[a-z0-9]*]]: memref<i8>, %[[ARENA:[a-z0-9]*]]: memref<i8>, %{{[a-z0-9]*}}: index, %[[BEGIN:[a-z0-9]*]]: index, %[[END:[a-z0-9]*]]: index)
// CHECK: %[[FRAME:.*]] = abi.load %[[ENVIRONMENT]], 0
// CHECK: abi.enter %[[FRAME]]
// CHECK: scan.for %{{.*}} = %[[BEGIN]] to %[[END]]
// CHECK:   abi.buffer %[[ARENA]], 0
// CHECK:   scan.for %{{.*}} = 0 to 2
// CHECK-NOT: func.func @main.task1

// CHECK-LABEL: func.func @main(
// CHECK: %[[TASK:.*]] = abi.task 0
// CHECK: %[[ARRAY:.*]] = abi.array 8
// CHECK: %[[STATUS:.*]] = abi.call {{.*}}, %[[TASK]], %[[ARRAY]],
// CHECK: abi.propagate %[[STATUS]]
// CHECK-NOT: abi.task
// CHECK: scan.for %{{.*}} = 0 to 3
func.func @main(%x: memref<16xf32>) {
  %one = arith.constant 1.0 : f32
  scan.parallel %i to 8 {
    %private = buffer.arena : memref<64xi8>
    scan.parallel %j to 2 {
      buffer.store %one, %x[%i * 2 + %j] : memref<16xf32>
      scan.yield
    }
    scan.yield
  }
  scan.parallel %i to 3 {
    %scratch = buffer.alloc [%i] : memref<?xf32>
    scan.yield
  }
  return
}
