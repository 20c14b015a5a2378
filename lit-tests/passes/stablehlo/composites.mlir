// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: %[[ERF:.*]] = graph.erf %arg0 : tensor<2xf32>
// CHECK-NEXT: call @decomposition(%[[ERF]])
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.composite "chlo.erf" %x {decomposition = @decomposition} : (tensor<2xf32>) -> tensor<2xf32>
  %1 = stablehlo.composite "chlo.unheard_of" %0 {decomposition = @decomposition} : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

func.func private @decomposition(tensor<2xf32>) -> tensor<2xf32>
