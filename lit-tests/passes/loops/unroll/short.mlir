// RUN: terrace-opt %s --unroll-scans | FileCheck %s
// RUN: %check-pass %s --unroll-scans

// CHECK-LABEL: @every_role
// CHECK-NOT: scan.scan
// CHECK-COUNT-3: graph.mul
// CHECK-NOT: scan.scan
func.func @every_role(%xs: tensor<6xf32>, %near: tensor<2xf32>, %far: tensor<5xf32>, %k: index)
    -> (tensor<2xf32>, tensor<5xf32>, index, tensor<3xf32>, tensor<3xf32>) {
  %r:5 = scan.scan %t to 3 sequence(%x0, %x1 = %xs backward taps [-1, 1] : tensor<6xf32>)
      state(%a1, %a2 = %near taps [-1, -2] : tensor<2xf32>) state(%b = %far taps [-5] : tensor<5xf32>)
      state(%sum = %k : index) trace(tensor<3xf32>, backward tensor<3xf32>) {
    %u = graph.sub %x0, %a1 : tensor<f32>
    %v = graph.mul %x1, %a2 : tensor<f32>
    %w = graph.add %v, %b : tensor<f32>
    %more = graph.add %sum, %t : index
    scan.next %u, %w, %more : tensor<f32>, tensor<f32>, index emit %w, %u : tensor<f32>, tensor<f32>
  }
  return %r#0, %r#1, %r#2, %r#3, %r#4 : tensor<2xf32>, tensor<5xf32>, index, tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @long
// CHECK: scan.scan
// CHECK-NOT: scan.scan
func.func @long(%s: f32) -> f32 {
  %a = scan.scan %t to 100 state(%x = %s : f32) {
    %y = graph.neg %x : f32
    scan.next %y : f32
  }
  return %a : f32
}

// CHECK-LABEL: @large
// CHECK: scan.scan
// CHECK-NOT: scan.scan
func.func @large(%s: tensor<64xf32>) -> tensor<64xf32> {
  %a = scan.scan %t to 2 state(%x = %s : tensor<64xf32>) {
    %y = graph.neg %x : tensor<64xf32>
    scan.next %y : tensor<64xf32>
  }
  return %a : tensor<64xf32>
}

// CHECK-LABEL: @may_stop
// CHECK: scan.scan
// CHECK-NOT: scan.scan
func.func @may_stop(%s: f32, %done: i1) -> f32 {
  %a = scan.scan %t to 2 state(%x = %s : f32) {
    %y = graph.neg %x : f32
    scan.next %y : f32 until %done
  }
  return %a : f32
}
