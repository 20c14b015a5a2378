// RUN: terrace-opt %s --decompose="dynamic-rows=true" | FileCheck %s
// RUN: terrace-opt %s --decompose | FileCheck %s --check-prefix=DEFAULT
// RUN: %check-pass %s --decompose="dynamic-rows=true"
// RUN: %check-pass %s --decompose --fuse --bufferize --elide-copies

// CHECK-LABEL: @rows
// CHECK: scan.if
// CHECK: graph.update {{.*}} tensor<1x6xf32> into
// DEFAULT-LABEL: @rows
// DEFAULT: graph.update {{.*}} tensor<1x6xf32> into
func.func @rows(%x: tensor<5x6xf32>, %updates: tensor<4x1x6xf32>) -> tensor<5x6xf32> {
  %at = graph.constant dense<[-1, 4, 1, 4]> : tensor<4xi64>
  %y = graph.scatter %x at %at axes [0] with %updates
      : (tensor<5x6xf32>, tensor<4xi64>, tensor<4x1x6xf32>) -> tensor<5x6xf32> combine graph.add
  return %y : tensor<5x6xf32>
}

// A window may hang over the edge in a dimension that an index moves it in, so there it goes element by element.
// CHECK-LABEL: @moved_along_the_row
// CHECK-NOT: tensor<2xf32>
// CHECK: return
func.func @moved_along_the_row(%x: tensor<5xf32>, %updates: tensor<3x2xf32>) -> tensor<5xf32> {
  %at = graph.constant dense<[-1, 4, 1]> : tensor<3xi64>
  %y = graph.scatter %x at %at axes [0] with %updates
      : (tensor<5xf32>, tensor<3xi64>, tensor<3x2xf32>) -> tensor<5xf32> combine graph.add
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @dynamic_rows
// CHECK: graph.update
// DEFAULT-LABEL: @dynamic_rows
// DEFAULT-NOT: graph.update
// DEFAULT: graph.insert
func.func @dynamic_rows(%x: tensor<?x?xf32>, %updates: tensor<4x1x?xf32>) -> tensor<?x?xf32> {
  %at = graph.constant dense<[-1, 4, 5, 4]> : tensor<4xi64>
  %y = graph.scatter %x at %at axes [0] with %updates
      : (tensor<?x?xf32>, tensor<4xi64>, tensor<4x1x?xf32>) -> tensor<?x?xf32> combine graph.add
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @empty_target
// CHECK-NOT: graph.update
// CHECK: return %arg0
func.func @empty_target(%x: tensor<0x4xf32>, %at: tensor<1xi32>, %y: tensor<1x2x4xf32>) -> tensor<0x4xf32> {
  %r = graph.scatter %x at %at axes [0] with %y
      : (tensor<0x4xf32>, tensor<1xi32>, tensor<1x2x4xf32>) -> tensor<0x4xf32> combine graph.add
  return %r : tensor<0x4xf32>
}

// CHECK-LABEL: @empty_window
// CHECK-NOT: graph.update
// CHECK: return %arg0
func.func @empty_window(%x: tensor<3x4xf32>, %at: tensor<1xi32>, %y: tensor<1x0x4xf32>) -> tensor<3x4xf32> {
  %r = graph.scatter %x at %at axes [0] with %y
      : (tensor<3x4xf32>, tensor<1xi32>, tensor<1x0x4xf32>) -> tensor<3x4xf32> combine graph.add
  return %r : tensor<3x4xf32>
}
