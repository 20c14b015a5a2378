// RUN: terrace-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect --split-complex

// expected-error @below {{only scalars and tensors can be complex, and not memref<2xcomplex<f32>>}}
func.func @buffer(%z: memref<2xcomplex<f32>>) {
  return
}

// -----

func.func @unknown(%z: tensor<2xcomplex<f32>>) {
  // expected-error @below {{cannot compile `other.op` on complex numbers}}
  "other.op"(%z) : (tensor<2xcomplex<f32>>) -> ()
  return
}

// -----

// expected-error @below {{`terrace.complex` marks pairs of f32 or f64, and not tensor<3xf32>}}
func.func @odd(%z: tensor<3xf32> {terrace.complex}) {
  return
}

// -----

func.func @unordered(%z: complex<f32>) {
  // expected-error @below {{`graph.floor` is not defined on complex<f32>}}
  %0 = graph.floor %z : complex<f32>
  return
}
