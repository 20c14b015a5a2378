// RUN: terrace-opt %s --flatten-buffers | FileCheck %s
// RUN: %check-pass %s --flatten-buffers

// CHECK-LABEL: func.func @reshaped_window
// CHECK-SAME: (%[[A:.*]]: memref<40xf32>
// CHECK-NEXT: buffer.load %[[A]][%{{.*}} * 6 + 10]
// CHECK-NEXT: return
func.func @reshaped_window(%a: memref<40xf32>, %i: index) -> f32 {
  %window = buffer.subview %a[8] sizes [24] strides [1] : memref<40xf32> -> memref<24xf32>
  %matrix = buffer.reshape %window to [4, 6] : memref<24xf32> -> memref<4x6xf32>
  %column = buffer.subview %matrix[0, 2] sizes [4, 1] strides [1, 1]
    : memref<4x6xf32> -> memref<4x1xf32, strided<[6, 1], offset: ?>>
  %row = buffer.reshape %column to [4]
    : memref<4x1xf32, strided<[6, 1], offset: ?>> -> memref<4xf32, strided<[6], offset: ?>>
  %x = buffer.load %row[%i] : memref<4xf32, strided<[6], offset: ?>>
  return %x : f32
}

// CHECK-LABEL: func.func @rank_zero
// CHECK-NEXT: buffer.load %{{.*}}[] : memref<f32>
func.func @rank_zero(%a: memref<f32>) -> f32 {
  %one = buffer.reshape %a to [1, 1] : memref<f32> -> memref<1x1xf32>
  %x = buffer.load %one[0, 0] : memref<1x1xf32>
  return %x : f32
}

// CHECK-LABEL: func.func @size_of_a_view
// CHECK-SAME: %[[N:[a-z0-9_]*]]: index
// CHECK-NEXT: return %[[N]]
func.func @size_of_a_view(%a: memref<8xf32>, %n: index) -> index {
  %window = buffer.subview %a[1] sizes [%n] strides [1] : memref<8xf32> -> memref<?xf32>
  %size = buffer.dim %window, 0 : memref<?xf32>
  return %size : index
}

// CHECK-LABEL: func.func @kernel
// CHECK: %[[LHS:.*]] = buffer.flatten %{{.*}}[%{{.*}} * 8]
// CHECK: buffer.contract [8] %[[LHS]] by
func.func @kernel(%a: memref<4x8xf32>, %out: memref<f32>, %i: index) -> memref<f32> {
  %row = buffer.subview %a[%i, 0] sizes [1, 8] strides [1, 1] : memref<4x8xf32> -> memref<1x8xf32>
  buffer.contract [8] %row by [1], %a by [1] into %out by [0] : memref<f32>
  return %out : memref<f32>
}

// CHECK-LABEL: func.func @passed_on
// CHECK-NEXT: buffer.view %{{.*}}[4] : memref<4xf32>
func.func @passed_on(%a: memref<8xf32>, %b: memref<4xf32>, %which: i1) -> f32 {
  %half = buffer.subview %a[4] sizes [4] strides [1] : memref<8xf32> -> memref<4xf32>
  %chosen = scan.if %which -> memref<4xf32> {
    scan.yield %half : memref<4xf32>
  } else {
    scan.yield %b : memref<4xf32>
  }
  %x = buffer.load %chosen[1] : memref<4xf32>
  return %x : f32
}
