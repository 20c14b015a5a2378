// RUN: terrace-opt %s --fuse --merge-siblings | FileCheck %s
// RUN: %check-pass %s --fuse --merge-siblings

// CHECK-LABEL: @stored_and_summed
// CHECK: structured.generate {{.*}} -> (tensor<3xf32>, tensor<3x5xf32>)
// CHECK-NOT: structured.generate
func.func @stored_and_summed(%x: tensor<3x5xf32>, %zero: f32) -> (tensor<3x5xf32>, tensor<3xf32>) {
  %e = graph.exp %x : tensor<3x5xf32>
  %s = graph.reduce %e from %zero over [1] : tensor<3x5xf32> -> tensor<3xf32> combine graph.add
  return %e, %s : tensor<3x5xf32>, tensor<3xf32>
}

// CHECK-LABEL: @shared_producer
// CHECK: structured.generate {{.*}} -> (tensor<9xf32>, tensor<9xf32>)
// CHECK-NOT: structured.generate
func.func @shared_producer(%x: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %e = graph.exp %x : tensor<9xf32>
  %a = graph.neg %e : tensor<9xf32>
  %b = graph.mul %e, %x : tensor<9xf32>
  return %a, %b : tensor<9xf32>, tensor<9xf32>
}

// CHECK-LABEL: @read_elsewhere
// CHECK-COUNT-2: structured.generate
func.func @read_elsewhere(%x: tensor<9xf32>) -> tensor<9xf32> {
  %e = graph.exp %x : tensor<9xf32>
  %mirrored = graph.reverse %e dims [0] : tensor<9xf32>
  %y = graph.add %e, %mirrored : tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: @needed_in_between
// CHECK-COUNT-2: structured.generate
func.func @needed_in_between(%x: tensor<9xf32>) -> tensor<9xf32> {
  %e = graph.exp %x : tensor<9xf32>
  %first = graph.extract %e[0] : tensor<9xf32>
  %all = graph.broadcast %first to [9] dims [] : f32 -> tensor<9xf32>
  %y = graph.sub %e, %all : tensor<9xf32>
  return %y : tensor<9xf32>
}
