// RUN: terrace run %s --entry large | FileCheck %s --check-prefix=LARGE
// LARGE:      arr_0: tensor<2x1000xi32> =
// LARGE-NEXT: [0, 1, 2, ..., 997, 998, 999],
// LARGE-NEXT: [0, 1, 2, ..., 997, 998, 999]]
func.func @large() -> tensor<2x1000xi32> {
  %positions = graph.iota [2, 1000] along 1 : tensor<2x1000xi32>
  return %positions : tensor<2x1000xi32>
}

// What is written is read back, under the results' names, from a file or a pipe.
// RUN: terrace run %s --entry swap -i '[nan, -inf, -0.0]' -i '[1e-7]' --output %t.npz
// RUN: terrace run %s --entry swap -i %t.npz | FileCheck %s
// RUN: terrace run %s --entry swap -i %t.npz --output - | terrace run %s --entry swap -i - | FileCheck %s
// CHECK:      b: tensor<1xf64> = [1e-7]
// CHECK-NEXT: a: tensor<3xf16> = [NaN, -inf, -0.0]
func.func @swap(%a: tensor<3xf16>, %b: tensor<1xf64>) -> (tensor<1xf64> {terrace.name = "b"}, tensor<3xf16> {terrace.name = "a"}) {
  return %b, %a : tensor<1xf64>, tensor<3xf16>
}
