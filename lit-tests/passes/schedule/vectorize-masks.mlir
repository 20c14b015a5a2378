// Where accesses can be masked, the end of a row is one vector more.
// RUN: terrace-opt %s --set-target="vector-bytes=64 masked-accesses=true" --fuse --bufferize --vectorize | FileCheck %s
// RUN: terrace-opt %s --set-target=vector-bytes=64 --fuse --bufferize --vectorize | FileCheck %s --check-prefix PLAIN
// RUN: %check-pass %s --set-target="vector-bytes=64 masked-accesses=true" --fuse --bufferize --vectorize --check-dynamic-size 21
// RUN: %check-pass %s --set-target="vector-bytes=64 masked-accesses=true" --fuse --bufferize --vectorize --check-dynamic-size 0

// PLAIN-NOT: _first

// Seven elements are left, which need only eight lanes.
// CHECK-LABEL: @static
// CHECK: buffer.load {{.*}} as vector<16xi32>
// CHECK: buffer.load_first {{.*}} as vector<8xi32>
// CHECK: buffer.store_first
// CHECK-NOT: buffer.load
func.func @static(%x: tensor<23xi32>) -> tensor<23xi32> {
  %y = graph.neg %x : tensor<23xi32>
  return %y : tensor<23xi32>
}

// The idle lanes must not take part in the maximum.
// CHECK-LABEL: @dynamic
// CHECK: buffer.load_first {{.*}} as vector<16xi32>
// CHECK: graph.select
// CHECK-NOT: buffer.load
func.func @dynamic(%x: tensor<?xi32>, %start: i32) -> tensor<i32> {
  %y = graph.not %x : tensor<?xi32>
  %r = graph.reduce %y from %start over [0] : tensor<?xi32> -> tensor<i32> combine graph.max
  return %r : tensor<i32>
}

// A gather cannot leave out a dynamic number of lanes.
// CHECK-LABEL: @scattered
// CHECK-NOT: _first
func.func @scattered(%x: tensor<?x3xf32>) -> tensor<?x1xf32> {
  %n = graph.dim %x, 0 : tensor<?x3xf32>
  %column = graph.slice %x[0, 1] sizes [%n, 1] strides [1, 1] : tensor<?x3xf32> -> tensor<?x1xf32>
  %y = graph.exp %column : tensor<?x1xf32>
  return %y : tensor<?x1xf32>
}

// A small step of a loop is written out, and its terms are combined as a tree.
// CHECK-LABEL: @small_step
// CHECK: scan.for
// CHECK-NOT: scan.for
// CHECK-COUNT-6: vector.broadcast
func.func @small_step(%m: tensor<6x6xi64>, %x: tensor<6xi64>) -> tensor<6xi64> {
  %last = scan.for %t = 0 to 3 state(%v = %x : tensor<6xi64>) {
    %w = graph.contract %v, %m batch [] x [] over [0] x [0] : (tensor<6xi64>, tensor<6x6xi64>) -> tensor<6xi64>
    scan.yield %w : tensor<6xi64>
  }
  return %last : tensor<6xi64>
}
