// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// A scan keeps only the sequences that it needs.

// CHECK-LABEL: @needless
// CHECK: scan.scan %{{.*}} to 4
// CHECK-NEXT: sequence(%{{[^,]*}} : tensor<4x2xf32>)
// CHECK-NEXT: trace(
func.func @needless(%xs: tensor<4x2xf32>, %unused: tensor<5xf32>, %w: tensor<2xf32>) -> tensor<4x2xf32> {
  %ones = graph.constant dense<1.5> : tensor<4x2xf32>
  %ws = graph.broadcast %w to [4, 2] dims [1] : tensor<2xf32> -> tensor<4x2xf32>
  %r = scan.scan %t to 4
      sequence(%a = %xs : tensor<4x2xf32>, %u = %unused : tensor<5xf32>, %b = %xs : tensor<4x2xf32>, %c = %ones : tensor<4x2xf32>, %d = %ws : tensor<4x2xf32>)
      trace(tensor<4x2xf32>) {
    %ac = graph.mul %a, %c : tensor<2xf32>
    %bd = graph.mul %b, %d : tensor<2xf32>
    %y = graph.sub %ac, %bd : tensor<2xf32>
    scan.next emit %y : tensor<2xf32>
  }
  return %r : tensor<4x2xf32>
}

// CHECK-LABEL: @reversed
// CHECK-NOT: graph.reverse
// CHECK: sequence(%{{.*}} backward taps [1] : tensor<5xf32>)
func.func @reversed(%xs: tensor<5xf32>) -> tensor<3xf32> {
  %sx = graph.reverse %xs dims [0] : tensor<5xf32>
  %r = scan.scan %t to 3 sequence(%x = %sx taps [1] : tensor<5xf32>) trace(tensor<3xf32>) {
    %y = graph.neg %x : tensor<f32>
    scan.next emit %y : tensor<f32>
  }
  return %r : tensor<3xf32>
}

// CHECK-LABEL: @may_be_too_short
// CHECK: sequence(%{{.*}} : tensor<?xf32>)
func.func @may_be_too_short(%xs: tensor<?xf32>, %a: tensor<f32>) -> tensor<f32> {
  %r = scan.scan %t to 3 sequence(%x = %xs : tensor<?xf32>) state(%s = %a : tensor<f32>) {
    %y = graph.sin %s : tensor<f32>
    scan.next %y : tensor<f32>
  }
  return %r : tensor<f32>
}
