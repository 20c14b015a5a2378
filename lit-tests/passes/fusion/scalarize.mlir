// RUN: terrace-opt %s --scalarize | FileCheck %s
// RUN: %check-pass %s --scalarize

// CHECK-LABEL: @product
// CHECK-NOT: graph.contract
// CHECK-COUNT-4: graph.mul {{.*}} : f64
// CHECK: graph.from_elements {{.*}} : tensor<2xf64>
func.func @product(%a: tensor<2x2xf64>, %x: tensor<2xf64>) -> tensor<2xf64> {
  %t = graph.transpose %a dims [1, 0] : tensor<2x2xf64> -> tensor<2x2xf64>
  %y = graph.contract %t, %x batch [] x [] over [1] x [0] : (tensor<2x2xf64>, tensor<2xf64>) -> tensor<2xf64>
  return %y : tensor<2xf64>
}

// CHECK-LABEL: @state
// CHECK: scan.for {{.*}} state({{.*}} : f32, {{.*}} : f32, {{.*}} : f32)
// CHECK-NOT: tensor
// CHECK: scan.yield {{.*}} : f32, f32, f32
func.func @state(%start: tensor<3xf32>) -> tensor<3xf32> {
  %last = scan.for %i = 0 to 5 state(%x = %start : tensor<3xf32>) {
    %mirrored = graph.reverse %x dims [0] : tensor<3xf32>
    %next = graph.sub %mirrored, %x : tensor<3xf32>
    scan.yield %next : tensor<3xf32>
  }
  return %last : tensor<3xf32>
}

// CHECK-LABEL: @assembled
// CHECK-NOT: graph.pad
// CHECK-NOT: graph.concatenate
// CHECK: graph.from_elements {{.*}} : tensor<8xi32>
func.func @assembled(%a: tensor<2xi32>, %b: tensor<1x2xi32>, %fill: i32) -> tensor<8xi32> {
  %padded = graph.pad %a with %fill low [1] high [2] interior [1] : tensor<2xi32> -> tensor<6xi32>
  %flat = graph.reshape %b to [2] : tensor<1x2xi32> -> tensor<2xi32>
  %joined = graph.concatenate %padded, %flat along 0 : (tensor<6xi32>, tensor<2xi32>) -> tensor<8xi32>
  return %joined : tensor<8xi32>
}

// CHECK-LABEL: @large
// CHECK: graph.add {{.*}} : tensor<100xf32>
func.func @large(%x: tensor<100xf32>) -> tensor<100xf32> {
  %y = graph.add %x, %x : tensor<100xf32>
  return %y : tensor<100xf32>
}

// The exponentials want a vector loop, and take their neighbour with them.
// CHECK-LABEL: @cluster
// CHECK: graph.neg {{.*}} : tensor<16xf32>
// CHECK: graph.exp {{.*}} : tensor<16xf32>
func.func @cluster(%x: tensor<16xf32>) -> tensor<16xf32> {
  %negated = graph.neg %x : tensor<16xf32>
  %y = graph.exp %negated : tensor<16xf32>
  return %y : tensor<16xf32>
}

// CHECK-LABEL: @long_sum
// CHECK: graph.contract
func.func @long_sum(%x: tensor<48xf64>) -> tensor<f64> {
  %y = graph.contract %x, %x batch [] x [] over [0] x [0] : (tensor<48xf64>, tensor<48xf64>) -> tensor<f64>
  return %y : tensor<f64>
}
