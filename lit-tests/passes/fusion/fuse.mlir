// RUN: terrace-opt %s --fuse | FileCheck %s
// RUN: %check-pass %s --fuse

// CHECK-LABEL: @into_reduction
// CHECK: structured.generate ([[I:%arg[0-9]+]] < 3, reduce [[J:%arg[0-9]+]] < 5)
// CHECK-NEXT: graph.extract %arg0{{\[}}[[J]], [[I]]]
// CHECK-NEXT: graph.extract %arg1{{\[}}[[J]] * 2 + 1]
// CHECK-NEXT: graph.sub
// CHECK-NEXT: graph.yield
// CHECK-NEXT: combine graph.add
// CHECK-NEXT: return
func.func @into_reduction(%x: tensor<5x3xf32>, %y: tensor<11xf32>, %zero: f32) -> tensor<3xf32> {
  %t = graph.transpose %x dims [1, 0] : tensor<5x3xf32> -> tensor<3x5xf32>
  %odd = graph.slice %y[1] sizes [5] strides [2] : tensor<11xf32> -> tensor<5xf32>
  %rows = graph.broadcast %odd to [3, 5] dims [1] : tensor<5xf32> -> tensor<3x5xf32>
  %d = graph.sub %t, %rows : tensor<3x5xf32>
  %s = graph.reduce %d from %zero over [1] : tensor<3x5xf32> -> tensor<3xf32> combine graph.add
  return %s : tensor<3xf32>
}

// CHECK-LABEL: @not_under_broadcast
// CHECK: structured.generate ({{%arg[0-9]+}} < {{%[0-9]+}}) ->
// CHECK: graph.exp
// CHECK: structured.generate ({{%arg[0-9]+}} < 3,
// CHECK-NOT: graph.exp
func.func @not_under_broadcast(%x: tensor<?xf32>) -> tensor<3x?xf32> {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %e = graph.exp %x : tensor<?xf32>
  %rows = graph.broadcast %e to [3, %n] dims [1] : tensor<?xf32> -> tensor<3x?xf32>
  %y = graph.neg %rows : tensor<3x?xf32>
  return %y : tensor<3x?xf32>
}

// CHECK-LABEL: @not_into_loop
// CHECK: graph.exp
// CHECK: scan.for
// CHECK-NOT: graph.exp
func.func @not_into_loop(%x: tensor<9xf32>) -> tensor<9xf32> {
  %e = graph.exp %x : tensor<9xf32>
  %last = scan.for %i = 0 to 3 state(%s = %x : tensor<9xf32>) {
    %next = graph.add %s, %e : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}

// A reshape that merges dimensions is no index expression, and stays to become a view.
// CHECK-LABEL: @reshapes
// CHECK: graph.extract %arg0[{{%arg[0-9]+}} * 4 + {{%arg[0-9]+}}]
// CHECK: graph.reshape {{.*}} to [2, 6]
func.func @reshapes(%x: tensor<12xf32>) -> tensor<2x6xf32> {
  %split = graph.reshape %x to [3, 4] : tensor<12xf32> -> tensor<3x4xf32>
  %mirrored = graph.reverse %split dims [] : tensor<3x4xf32>
  %merged = graph.reshape %mirrored to [2, 6] : tensor<3x4xf32> -> tensor<2x6xf32>
  return %merged : tensor<2x6xf32>
}

// CHECK-LABEL: @windows
// CHECK-NOT: graph.convolution
// CHECK: ordered
// CHECK-NOT: graph.gather
func.func @windows(%image: tensor<2x9x4xf32>, %kernel: tensor<2x2x6xf32>, %at: tensor<3xi32>, %low: f32) -> tensor<3x2x1x6xf32> {
  %c = graph.convolution %image, %kernel strides [2] dilations [2] groups 2
      : (tensor<2x9x4xf32>, tensor<2x2x6xf32>) -> tensor<2x4x6xf32>
  %p = graph.reduce_window %c from %low window [1, 2, 1] strides [1, 1, 1] dilations [1, 1, 1]
      : tensor<2x4x6xf32> -> tensor<2x3x6xf32> combine graph.max
  %g = graph.gather %p at %at axes [1] sizes [2, 1, 6] : tensor<2x3x6xf32>, tensor<3xi32> -> tensor<3x2x1x6xf32>
  return %g : tensor<3x2x1x6xf32>
}
