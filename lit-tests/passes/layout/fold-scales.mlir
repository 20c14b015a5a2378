// RUN: terrace-opt %s --fold-scales --dce | FileCheck %s
// RUN: %check-pass %s --fold-scales --check-tolerance 1e-6

// CHECK-LABEL: @batch_norm
// CHECK-DAG: graph.constant dense<{{\[\[\[}}2.0{{.*}}, 1.0{{.*}}], [6.0{{.*}}, 2.0{{.*}}]]]>
// CHECK-DAG: graph.constant dense<[8.0{{.*}}, 1.9{{0*}}e+01]>
// CHECK: graph.convolution
// CHECK-NEXT: graph.broadcast {{.*}} dims [2]
// CHECK-NEXT: graph.add
// CHECK-NEXT: graph.transpose
// CHECK-NEXT: return
func.func @batch_norm(%x: tensor<1x3x2xf32>) -> tensor<1x2x3xf32> {
  %w = graph.constant dense<[[[1.0, 2.0], [3.0, 4.0]]]> : tensor<1x2x2xf32>
  %mean = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %variance = graph.constant dense<[0.25, 4.0]> : tensor<2xf32>
  %offset = graph.constant dense<[10.0, 20.0]> : tensor<2xf32>
  %y = graph.convolution %x, %w strides [1] dilations [1] groups 1 : (tensor<1x3x2xf32>, tensor<1x2x2xf32>) -> tensor<1x3x2xf32>
  %t = graph.transpose %y dims [0, 2, 1] : tensor<1x3x2xf32> -> tensor<1x2x3xf32>
  %deviation = graph.sqrt %variance : tensor<2xf32>
  %means = graph.broadcast %mean to [1, 2, 3] dims [1] : tensor<2xf32> -> tensor<1x2x3xf32>
  %deviations = graph.broadcast %deviation to [1, 2, 3] dims [1] : tensor<2xf32> -> tensor<1x2x3xf32>
  %offsets = graph.broadcast %offset to [1, 2, 3] dims [1] : tensor<2xf32> -> tensor<1x2x3xf32>
  %centred = graph.sub %t, %means : tensor<1x2x3xf32>
  %normal = graph.div %centred, %deviations : tensor<1x2x3xf32>
  %z = graph.add %offsets, %normal : tensor<1x2x3xf32>
  return %z : tensor<1x2x3xf32>
}

// CHECK-LABEL: @transposed_weights_on_the_left
// CHECK: graph.constant dense<{{\[\[}}2.0{{.*}}, 6.0{{.*}}], [6.0{{.*}}, 1.2{{0*}}e+01]]>
// CHECK: graph.contract
// CHECK-NEXT: return
func.func @transposed_weights_on_the_left(%x: tensor<2xf64>) -> tensor<2xf64> {
  %w = graph.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf64>
  %scale = graph.constant dense<[2.0, 3.0]> : tensor<2xf64>
  %t = graph.transpose %w dims [1, 0] : tensor<2x2xf64> -> tensor<2x2xf64>
  %y = graph.contract %t, %x batch [] x [] over [1] x [0] : (tensor<2x2xf64>, tensor<2xf64>) -> tensor<2xf64>
  %z = graph.mul %scale, %y : tensor<2xf64>
  return %z : tensor<2xf64>
}

// The scales are 2, 2, 3, 3, which is not a cycle of the two constants.
// CHECK-LABEL: @repeated_scales
// CHECK: graph.mul
func.func @repeated_scales(%x: tensor<1xf32>) -> tensor<4xf32> {
  %w = graph.constant dense<[[1.0, 2.0, 3.0, 4.0]]> : tensor<1x4xf32>
  %pair = graph.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %twice = graph.broadcast %pair to [2, 2] dims [0] : tensor<2xf32> -> tensor<2x2xf32>
  %scale = graph.reshape %twice to [4] : tensor<2x2xf32> -> tensor<4xf32>
  %y = graph.contract %x, %w batch [] x [] over [0] x [0] : (tensor<1xf32>, tensor<1x4xf32>) -> tensor<4xf32>
  %z = graph.mul %y, %scale : tensor<4xf32>
  return %z : tensor<4xf32>
}

// CHECK-LABEL: @scales_along_the_rows
// CHECK: graph.mul
func.func @scales_along_the_rows(%x: tensor<2x1xf32>) -> tensor<2x2xf32> {
  %w = graph.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %scale = graph.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %scales = graph.broadcast %scale to [2, 2] dims [0] : tensor<2xf32> -> tensor<2x2xf32>
  %y = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<2x1xf32>, tensor<1x2xf32>) -> tensor<2x2xf32>
  %z = graph.mul %y, %scales : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @shared_weights_or_product
// CHECK-COUNT-2: graph.mul
func.func @shared_weights_or_product(%x: tensor<1xf32>) -> (tensor<2xf32>, tensor<1x2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %v = graph.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %w = graph.constant dense<[[3.0, 4.0]]> : tensor<1x2xf32>
  %scale = graph.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %0 = graph.contract %x, %v batch [] x [] over [0] x [0] : (tensor<1xf32>, tensor<1x2xf32>) -> tensor<2xf32>
  %1 = graph.mul %0, %scale : tensor<2xf32>
  %2 = graph.contract %x, %w batch [] x [] over [0] x [0] : (tensor<1xf32>, tensor<1x2xf32>) -> tensor<2xf32>
  %3 = graph.mul %2, %scale : tensor<2xf32>
  return %1, %v, %2, %3 : tensor<2xf32>, tensor<1x2xf32>, tensor<2xf32>, tensor<2xf32>
}

// A scale of zero, a weight that would overflow, and one that would become subnormal.
// CHECK-LABEL: @unfaithful
// CHECK-COUNT-3: graph.mul
func.func @unfaithful(%x: tensor<1xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %plain = graph.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %huge = graph.constant dense<[[1.0, 1.0e30]]> : tensor<1x2xf32>
  %tiny = graph.constant dense<[[1.0, 1.0e-30]]> : tensor<1x2xf32>
  %zero = graph.constant dense<[0.0, 1.0]> : tensor<2xf32>
  %up = graph.constant dense<1.0e10> : tensor<2xf32>
  %down = graph.constant dense<1.0e-10> : tensor<2xf32>
  %0 = graph.contract %x, %plain batch [] x [] over [0] x [0] : (tensor<1xf32>, tensor<1x2xf32>) -> tensor<2xf32>
  %1 = graph.contract %x, %huge batch [] x [] over [0] x [0] : (tensor<1xf32>, tensor<1x2xf32>) -> tensor<2xf32>
  %2 = graph.contract %x, %tiny batch [] x [] over [0] x [0] : (tensor<1xf32>, tensor<1x2xf32>) -> tensor<2xf32>
  %3 = graph.mul %0, %zero : tensor<2xf32>
  %4 = graph.mul %1, %up : tensor<2xf32>
  %5 = graph.mul %2, %down : tensor<2xf32>
  return %3, %4, %5 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}

// A splat takes no memory until it is scaled.
// CHECK-LABEL: @splat_weights
// CHECK: graph.constant dense<1.0{{0*}}e+00> : tensor<9x2xf32>
// CHECK: graph.mul
func.func @splat_weights(%x: tensor<9xf32>) -> tensor<2xf32> {
  %w = graph.constant dense<1.0> : tensor<9x2xf32>
  %scale = graph.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %y = graph.contract %x, %w batch [] x [] over [0] x [0] : (tensor<9xf32>, tensor<9x2xf32>) -> tensor<2xf32>
  %z = graph.mul %y, %scale : tensor<2xf32>
  return %z : tensor<2xf32>
}
