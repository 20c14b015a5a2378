// RUN: %round-trip

// CHECK-LABEL: @parts
// CHECK: graph.real %arg0 : tensor<?xf32>
// CHECK: graph.imag %arg0 : tensor<?xf32>
// CHECK: graph.complex %1, %0 : tensor<?xcomplex<f32>>
// CHECK: graph.convert %2 : tensor<?xcomplex<f32>> to tensor<?xcomplex<f64>>
func.func @parts(%z: tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f64>> {
  %x = graph.real %z : tensor<?xf32>
  %y = graph.imag %z : tensor<?xf32>
  %swapped = graph.complex %y, %x : tensor<?xcomplex<f32>>
  %wide = graph.convert %swapped : tensor<?xcomplex<f32>> to tensor<?xcomplex<f64>>
  return %wide : tensor<?xcomplex<f64>>
}

// CHECK-LABEL: @constants
// CHECK: (-1.000000e+00,0x7F800000) : complex<f32>
// CHECK: dense<(1.000000e+00,2.000000e+00)> : tensor<3xcomplex<f64>>
// CHECK: dense<[(1.000000e+00,-2.000000e+00), (-0.000000e+00,4.000000e+00)]> : tensor<2xcomplex<f32>>
// CHECK: dense<[(1.000000e+00,2.000000e+00), (0.000000e+00,-2.000000e+00)]> : tensor<2xcomplex<f32>>
func.func @constants() {
  %scalar = graph.constant (-1.0, 0x7F800000) : complex<f32>
  %splat = graph.constant dense<(1.0,2.0)> : tensor<3xcomplex<f64>>
  %list = graph.constant dense<[(1.0, -2.0), (-0.0,4.0)]> : tensor<2xcomplex<f32>>
  %bytes = graph.constant dense<"0x0000803F0000004000000000000000C0"> : tensor<2xcomplex<f32>>
  return
}
