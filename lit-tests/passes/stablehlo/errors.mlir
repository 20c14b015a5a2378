// RUN: terrace-opt %s --convert-stablehlo-to-graph --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot lower `stablehlo.transpose`: its result is tensor<3x2xf32>, not tensor<2x3xf32>}}
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{differ in their number of elements}}
  %0 = stablehlo.reshape %x : (tensor<2x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{does not match dimension 0}}
  %0 = stablehlo.dot %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot lower `stablehlo.xor`: it is not defined on f32}}
  %0 = stablehlo.xor %x, %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{the target `lapack_sgetrf` is not supported}}
  %0 = stablehlo.custom_call @lapack_sgetrf(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %s: tensor<f32>) {
  // expected-error @below {{an amount of padding is too large}}
  %0 = stablehlo.pad %x, %s, low = [9223372036854775807, 0], high = [1, 0], interior = [0, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %s: tensor<f32>, %n: tensor<2xi32>) {
  // expected-error @below {{the interior padding must be constant}}
  %0 = stablehlo.dynamic_pad %x, %s, %n, %n, %n : (tensor<2x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @f(%t: tuple<tensor<f32>>) {
  // expected-error @below {{a tuple cannot pass into or out of a function or region}}
  %0 = stablehlo.get_tuple_element %t[0] : (tuple<tensor<f32>>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{`func.call` in its region is not elementwise}}
  %0 = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<f32>):
    func.call @f(%x) : (tensor<2x3xf32>) -> ()
    stablehlo.return %a : tensor<f32>
  }) {dimensions = array<i64: 0, 1>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}
