// RUN: terrace-opt %s --set-target=gpu=true --decompose --fuse --canonicalize --dce | FileCheck %s
// RUN: terrace-opt %s --decompose --fuse --canonicalize --dce | FileCheck %s --check-prefix=CPU
// RUN: %check-pass %s --set-target=gpu=true --decompose --fuse

// CHECK-LABEL: @padded
// CHECK: structured.generate (%{{.*}} < 19)
// CHECK: graph.select
// CHECK: graph.sin
// CHECK-NOT: graph.update
// CPU-LABEL: @padded
// CPU: graph.update
func.func @padded(%x: tensor<6xf32>, %fill: f32) -> tensor<19xf32> {
  %padded = graph.pad %x with %fill low [2] high [1] interior [2] : tensor<6xf32> -> tensor<19xf32>
  %y = graph.sin %padded : tensor<19xf32>
  return %y : tensor<19xf32>
}

// CHECK-LABEL: @rolled
// CHECK-COUNT-1: structured.generate
// CHECK-NOT: structured.generate
// CHECK-NOT: graph.update
func.func @rolled(%x: tensor<9xf32>) -> tensor<9xf32> {
  %front = graph.slice %x[0] sizes [6] strides [1] : tensor<9xf32> -> tensor<6xf32>
  %back = graph.slice %x[6] sizes [3] strides [1] : tensor<9xf32> -> tensor<3xf32>
  %rolled = graph.concatenate %back, %front along 0 : (tensor<3xf32>, tensor<6xf32>) -> tensor<9xf32>
  %y = graph.sub %rolled, %x : tensor<9xf32>
  return %y : tensor<9xf32>
}

// The input may have no element to read.
// CHECK-LABEL: @dynamic
// CHECK: graph.update
func.func @dynamic(%x: tensor<?xf32>, %fill: f32) -> tensor<?xf32> {
  %padded = graph.pad %x with %fill low [2] high [1] interior [0] : tensor<?xf32> -> tensor<?xf32>
  return %padded : tensor<?xf32>
}

// A short reduction is written out inside the long one.
// CHECK-LABEL: @nested_sums
// CHECK: structured.generate (%{{.*}} < 5, reduce %{{.*}} < 40)
// CHECK-COUNT-3: graph.add
// CHECK-NOT: structured.generate
func.func @nested_sums(%x: tensor<5x40x3xf32>, %start: f32) -> tensor<5xf32> {
  %inner = graph.reduce %x from %start over [2] : tensor<5x40x3xf32> -> tensor<5x40xf32> combine graph.add
  %outer = graph.reduce %inner from %start over [1] : tensor<5x40xf32> -> tensor<5xf32> combine graph.max
  return %outer : tensor<5xf32>
}

// The differences of all pairs have two readers, and each computes them.
// CHECK-LABEL: @pairs
// CHECK-NOT: -> tensor<?x?xf32>
// CHECK-COUNT-2: graph.sub {{.*}} : f32
// CPU-LABEL: @pairs
// CPU: graph.sub {{.*}} : f32
// CPU-NOT: graph.sub {{.*}} : f32
func.func @pairs(%x: tensor<?xf32>, %start: f32) -> (tensor<?xf32>, tensor<?xf32>) {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %rows = graph.broadcast %x to [%n, %n] dims [0] : tensor<?xf32> -> tensor<?x?xf32>
  %columns = graph.broadcast %x to [%n, %n] dims [1] : tensor<?xf32> -> tensor<?x?xf32>
  %apart = graph.sub %rows, %columns : tensor<?x?xf32>
  %most = graph.reduce %apart from %start over [1] : tensor<?x?xf32> -> tensor<?xf32> combine graph.max
  %least = graph.reduce %apart from %start over [0] : tensor<?x?xf32> -> tensor<?xf32> combine graph.min
  return %most, %least : tensor<?xf32>, tensor<?xf32>
}
