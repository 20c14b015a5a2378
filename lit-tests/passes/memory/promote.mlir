// RUN: terrace-opt %s --promote-buffers | FileCheck %s
// RUN: %check-pass %s --promote-buffers

// CHECK-LABEL: @loop_and_branch
// CHECK-NOT: buffer.alloc
// CHECK: scan.for {{.*}} state({{.*}} : vector<4xf32>)
// CHECK: scan.if {{.*}} -> vector<4xf32>
func.func @loop_and_branch(%x: memref<4xf32>, %doubles: i1) -> memref<4xf32> {
  %m = buffer.alloc [4] : memref<4xf32>
  %first = buffer.load %x[0] : memref<4xf32> as vector<4xf32>
  buffer.store %first, %m[0] : memref<4xf32>
  scan.for %t = 0 to 3 {
    scan.if %doubles {
      %old = buffer.load %m[0] : memref<4xf32> as vector<4xf32>
      %new = graph.add %old, %old : vector<4xf32>
      buffer.store %new, %m[0] : memref<4xf32>
      scan.yield
    } else {
      scan.yield
    }
    scan.yield
  }
  %last = buffer.load %m[0] : memref<4xf32> as vector<4xf32>
  buffer.store %last, %x[0] : memref<4xf32>
  return %x : memref<4xf32>
}

// A load across two stores is a shuffle, and one of a single element takes a lane.
// CHECK-LABEL: @straddling
// CHECK-NOT: buffer.alloc
// CHECK: vector.shuffle {{.*}} [1, 2, 3, 4]
// CHECK: vector.extract {{.*}}[2]
func.func @straddling(%x: memref<8xf32>) -> memref<8xf32> {
  %m = buffer.alloc [8] : memref<8xf32>
  %low = buffer.load %x[0] : memref<8xf32> as vector<4xf32>
  %high = buffer.load %x[4] : memref<8xf32> as vector<4xf32>
  buffer.store %low, %m[0] : memref<8xf32>
  buffer.store %high, %m[4] : memref<8xf32>
  %shifted = buffer.load %m[1] : memref<8xf32> as vector<4xf32>
  %one = buffer.load %m[6] : memref<8xf32>
  buffer.store %shifted, %x[0] : memref<8xf32>
  buffer.store %one, %x[7] : memref<8xf32>
  return %x : memref<8xf32>
}

// A loop clears the lane that has no element.
// CHECK-LABEL: @idle_lane
// CHECK-NOT: buffer.alloc
// CHECK: scan.for
// CHECK: graph.select
func.func @idle_lane(%x: memref<3xf32>) -> memref<3xf32> {
  %three = arith.constant 3 : index
  %m = buffer.alloc [3] : memref<3xf32>
  %first = buffer.load_first %three of %x[0] : memref<3xf32> as vector<4xf32>
  buffer.store_first %three of %first, %m[0] : memref<3xf32>
  scan.for %t = 0 to 3 {
    %old = buffer.load_first %three of %m[0] : memref<3xf32> as vector<4xf32>
    %new = graph.mul %old, %old : vector<4xf32>
    buffer.store_first %three of %new, %m[0] : memref<3xf32>
    scan.yield
  }
  %last = buffer.load_first %three of %m[0] : memref<3xf32> as vector<4xf32>
  buffer.store_first %three of %last, %x[0] : memref<3xf32>
  return %x : memref<3xf32>
}

// One is indexed by the loop, and the other is returned.
// CHECK-LABEL: @declined
// CHECK-COUNT-2: buffer.alloc
func.func @declined(%x: f32) -> memref<1xf32> {
  %indexed = buffer.alloc [4] : memref<4xf32>
  %returned = buffer.alloc [1] : memref<1xf32>
  scan.for %t = 0 to 4 {
    buffer.store %x, %indexed[%t] : memref<4xf32>
    scan.yield
  }
  %y = buffer.load %indexed[2] : memref<4xf32>
  buffer.store %y, %returned[0] : memref<1xf32>
  return %returned : memref<1xf32>
}
