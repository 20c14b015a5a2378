// RUN: %round-trip

// CHECK:      buffer.global @counts = dense<0> : tensor<2xi64>
buffer.global @counts = dense<0> : tensor<2xi64>

// CHECK:      func.func @storage(%arg0: index) -> memref<4xf32>
// CHECK-NEXT:   %0 = buffer.alloc [%arg0, 2] : memref<?x2xf32>
// CHECK-NEXT:   %1 = buffer.constant dense<[1, 2]> : tensor<2xi8>
// CHECK-NEXT:   %2 = buffer.get_global @counts : memref<2xi64>
// CHECK-NEXT:   %3 = buffer.arena : memref<128xi8>
// CHECK-NEXT:   %4 = buffer.view %3[64] : memref<16xf32>
// CHECK-NEXT:   %5 = buffer.output 0 : memref<4xf32>
// CHECK-NEXT:   return %5 : memref<4xf32>
func.func @storage(%n: index) -> memref<4xf32> {
  %fresh = buffer.alloc [%n, 2] : memref<?x2xf32>
  %table = buffer.constant dense<[1, 2]> : tensor<2xi8>
  %counts = buffer.get_global @counts : memref<2xi64>
  %arena = buffer.arena : memref<128xi8>
  %planned = buffer.view %arena[64] : memref<16xf32>
  %out = buffer.output 0 : memref<4xf32>
  return %out : memref<4xf32>
}

// CHECK:      func.func @views(%arg0: memref<?x8xf32>, %arg1: index)
// CHECK-NEXT:   %0 = buffer.dim %arg0, 0 : memref<?x8xf32>
// CHECK-NEXT:   %1 = buffer.subview %arg0[%arg1, 1] sizes [2, 3] strides [1, 2] : memref<?x8xf32> -> memref<2x3xf32, strided<[8, 2], offset: ?>>
// CHECK-NEXT:   %2 = buffer.reshape %arg0 to [%0 * 8] : memref<?x8xf32> -> memref<?xf32>
// CHECK-NEXT:   %3 = buffer.flatten %arg0[%arg1 * 8] : memref<?x8xf32>
func.func @views(%x: memref<?x8xf32>, %i: index) {
  %rows = buffer.dim %x, 0 : memref<?x8xf32>
  %window = buffer.subview %x[%i, 1] sizes [2, 3] strides [1, 2] : memref<?x8xf32> -> memref<2x3xf32, strided<[8, 2]>>
  %row = buffer.reshape %x to [8 * %rows] : memref<?x8xf32> -> memref<?xf32>
  %address = buffer.flatten %x[8 * %i] : memref<?x8xf32>
  return
}

// CHECK:      func.func @accesses(%arg0: memref<8xf32>, %arg1: memref<8xf32>, %arg2: index)
// CHECK-NEXT:   %0 = buffer.load %arg0[%arg2] : memref<8xf32>
// CHECK-NEXT:   %1 = buffer.load %arg0[%arg2 + 4] : memref<8xf32> as vector<4xi32>
// CHECK-NEXT:   buffer.store %1, %arg1[0] : memref<8xf32>
// CHECK-NEXT:   buffer.copy %arg0, %arg1 : memref<8xf32> to memref<8xf32>
// CHECK-NEXT:   buffer.contract [2, 4] %arg0 by [4, 1], %arg0 by [0, 1] into %arg1 by [1, 0] : memref<8xf32>
func.func @accesses(%x: memref<8xf32>, %y: memref<8xf32>, %i: index) {
  %one = buffer.load %x[%i] : memref<8xf32>
  %four = buffer.load %x[%i + 4] : memref<8xf32> as vector<4xi32>
  buffer.store %four, %y[0] : memref<8xf32>
  buffer.copy %x, %y : memref<8xf32> to memref<8xf32>
  buffer.contract [2, 4] %x by [4, 1], %x by [0, 1] into %y by [1, 0] : memref<8xf32>
  return
}

// CHECK:      func.func @dynamic_storage(%arg0: memref<?xi8>, %arg1: index) -> memref<2x?xf32>
// CHECK-NEXT:   %0 = buffer.view %arg0[%arg1 * 64] sizes(%arg1, %arg1) : memref<?x3x?xf32>
// CHECK-NEXT:   %1 = buffer.output 0 sizes(%arg1) : memref<2x?xf32>
func.func @dynamic_storage(%arena: memref<?xi8>, %n: index) -> memref<2x?xf32> {
  %planned = buffer.view %arena[64 * %n] sizes(%n, %n) : memref<?x3x?xf32>
  %out = buffer.output 0 sizes(%n) : memref<2x?xf32>
  return %out : memref<2x?xf32>
}

// CHECK:      func.func @assignments()
// CHECK-NEXT:   %0 = buffer.read_global @counts : tensor<2xi64>
// CHECK-NEXT:   buffer.write_global %0, @counts : tensor<2xi64>
func.func @assignments() {
  %counts = buffer.read_global @counts : tensor<2xi64>
  buffer.write_global %counts, @counts : tensor<2xi64>
  return
}
