// RUN: terrace-opt %s --decompose="whole-rows=true" | FileCheck %s
// RUN: terrace-opt %s --decompose | FileCheck %s --check-prefix=DEFAULT
// RUN: %check-pass %s --decompose="whole-rows=true"

// CHECK-LABEL: @rows
// CHECK: graph.update {{.*}} tensor<1x6xf32> into
// DEFAULT-LABEL: @rows
// DEFAULT-NOT: graph.update
// DEFAULT: graph.insert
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
