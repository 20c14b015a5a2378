// RUN: terrace-opt %s --insert-bounds-checks | FileCheck %s
// RUN: %check-pass %s --insert-bounds-checks --check-failures=keep --check-trials 8

// CHECK-LABEL: func.func @load
// CHECK: scan.assert %{{.*}}, "index out of range"
// CHECK-NEXT: buffer.load
func.func @load(%a: memref<3xf32>, %i: index) -> f32 {
  %x = buffer.load %a[%i] : memref<3xf32>
  return %x : f32
}

// CHECK-LABEL: func.func @last_lane
// CHECK: scan.assert %{{.*}}, "index out of range"
// CHECK-NEXT: buffer.load
func.func @last_lane(%a: memref<6xf32>) -> vector<4xf32> {
  %x = buffer.load %a[3] : memref<6xf32> as vector<4xf32>
  return %x : vector<4xf32>
}

// CHECK-LABEL: func.func @views
// CHECK: scan.assert %{{.*}}, "index out of range: the window
// CHECK-NEXT: buffer.subview
// CHECK: scan.assert %{{.*}}, "cannot reshape
// CHECK-NEXT: buffer.reshape
// CHECK-NEXT: buffer.load
func.func @views(%a: memref<4xf32>, %n: index) -> f32 {
  %window = buffer.subview %a[2] sizes [%n] strides [1] : memref<4xf32> -> memref<?xf32>
  %pair = buffer.reshape %window to [2] : memref<?xf32> -> memref<2xf32>
  %x = buffer.load %pair[1] : memref<2xf32>
  return %x : f32
}

// The steps might race, so they run in order. Their bounds make a check needless.
// CHECK-LABEL: func.func @parallel
// CHECK-NEXT: buffer.dim
// CHECK-NOT: scan.assert
// CHECK: scan.for
// CHECK-NEXT: buffer.load
func.func @parallel(%a: memref<?xf32>) {
  %n = buffer.dim %a, 0 : memref<?xf32>
  scan.parallel %i to %n {
    %x = buffer.load %a[%i] : memref<?xf32>
    scan.yield
  }
  return
}
