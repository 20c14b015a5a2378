// RUN: terrace-opt %s --split-complex | FileCheck %s
// RUN: %check-pass %s --split-complex

!z = tensor<?xcomplex<f64>>

// CHECK-LABEL: @loop
// CHECK: scan.for {{.*}} state({{.*}} : f64, {{.*}} : f64)
// CHECK: scan.if {{.*}} -> (f64, f64)
func.func @loop(%c: complex<f64>, %p: i1) -> complex<f64> {
  %last = scan.for %i = 0 to 3 step 1 state(%z = %c : complex<f64>) {
    %next = scan.if %p -> complex<f64> {
      %square = graph.mul %z, %z : complex<f64>
      scan.yield %square : complex<f64>
    } else {
      scan.yield %c : complex<f64>
    }
    scan.yield %next : complex<f64>
  }
  return %last : complex<f64>
}

// CHECK-LABEL: @taps
// CHECK-NOT: complex<
func.func @taps(%xs: tensor<6x?xcomplex<f64>>, %start: tensor<2x?xcomplex<f64>>) -> (tensor<2x?xcomplex<f64>>, tensor<5x?xcomplex<f64>>, tensor<5x?xf64>) {
  %n = graph.dim %xs, 1 : tensor<6x?xcomplex<f64>>
  %last, %all, %lengths = scan.scan %t to 5
      sequence(%x, %ahead = %xs taps [0, 1] : tensor<6x?xcomplex<f64>>)
      state(%y, %older = %start taps [-1, -2] : tensor<2x?xcomplex<f64>>)
      trace(backward tensor<5x?xcomplex<f64>> sizes(%n), tensor<5x?xf64> sizes(%n)) {
    %damped = graph.mul %y, %x : !z
    %driven = graph.div %older, %ahead : !z
    %next = graph.sub %damped, %driven : !z
    %length = graph.abs %next : tensor<?xf64>
    scan.next %next : !z emit %next, %length : !z, tensor<?xf64>
  }
  return %last, %all, %lengths : tensor<2x?xcomplex<f64>>, tensor<5x?xcomplex<f64>>, tensor<5x?xf64>
}
