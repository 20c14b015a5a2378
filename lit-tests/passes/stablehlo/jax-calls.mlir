// RUN: terrace-opt %s --split-input-file --convert-stablehlo-to-graph --verify-diagnostics | FileCheck %s

// Only a callback with a side effect must run.
// CHECK-LABEL: @callbacks
// CHECK: host.apply "callback 0"(%{{.*}})
// CHECK: host.call "callback 1"(%{{.*}})
func.func @callbacks(%x: tensor<2xf32>) -> tensor<i32> {
  %pure = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) {mhlo.backend_config = {index = 0 : ui64}}
    : (tensor<2xf32>) -> tensor<i32>
  stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) {has_side_effect = true, mhlo.backend_config = {index = 1 : ui64}}
    : (tensor<2xf32>) -> ()
  return %pure : tensor<i32>
}

// -----

func.func @unnumbered(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{the configuration lacks `index`}}
  %0 = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @unknown(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{`airy`}}
  %0 = stablehlo.custom_call @terrace.special(%x) {backend_config = "airy"} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @signed(%x: tensor<i32>) -> tensor<i32> {
  // expected-error @below {{the operands must be ui32}}
  %0:2 = stablehlo.custom_call @terrace.threefry(%x, %x, %x, %x)
    : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>)
  return %0#0 : tensor<i32>
}
