// RUN: terrace run %s --backend interp --input '[10, 20, 30]' --input '[-1, 1, 1, 7]' --input 2 | FileCheck %s
// RUN: terrace run %s --input '[10, 20, 30]' --input '[-1, 1, 1, 7]' --input 2 | FileCheck %s
// RUN: not terrace run %s --backend interp --input '[10, 20, 30]' --input '[0, 0, 0, 0]' --input 3 2>&1 | FileCheck %s --check-prefix=ERROR
// RUN: not terrace run %s --input '[10, 20, 30]' --input '[0, 0, 0, 0]' --input 3 2>&1 | FileCheck %s --check-prefix=ERROR

func.func @main(%x: tensor<3xi32>, %at: tensor<4xi32>, %i: index) -> (tensor<4xi32>, tensor<3xi32>, tensor<2xi32>, i32) {
  // A gather clamps.
  // CHECK: [10, 20, 20, 30]
  %windows = graph.gather %x at %at axes [0] sizes [1] : tensor<3xi32>, tensor<4xi32> -> tensor<4x1xi32>
  %gathered = graph.reshape %windows to [4] : tensor<4x1xi32> -> tensor<4xi32>
  // A scatter skips.
  // CHECK-NEXT: [10, 60, 30]
  %scattered = graph.scatter %x at %at axes [0] with %windows
      : (tensor<3xi32>, tensor<4xi32>, tensor<4x1xi32>) -> tensor<3xi32> combine graph.add
  // CHECK-NEXT: [20, 30]
  %clamped = graph.slice %x[%i] clamped sizes [2] strides [1] : tensor<3xi32> -> tensor<2xi32>
  // CHECK-NEXT: = 30
  // ERROR: error: index out of range
  %element = graph.extract %x[%i] : tensor<3xi32>
  return %gathered, %scattered, %clamped, %element : tensor<4xi32>, tensor<3xi32>, tensor<2xi32>, i32
}
