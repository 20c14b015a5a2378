// RUN: terrace inspect %s | FileCheck %s
// CHECK:      @main
// CHECK-NEXT:   takes x: tensor<32x32xf32>
// CHECK-NEXT:   gives y: tensor<32x32xf32>
// CHECK:      kernels
// CHECK-COUNT-4: product 32x32x32 {{ *}}inspect.mlir:
// CHECK:      memory
// CHECK-NEXT:   arena {{ *}}8192 bytes for 3 buffers
// CHECK-NEXT:   peak alive {{ *}}8192 bytes, and the arena is 1.000 times that
// CHECK-NEXT:   no reuse {{ *}}12288 bytes, and the arena is 0.667 times that

// RUN: terrace inspect %s --json --svg %t.svg | %python -m json.tool --compact | FileCheck %s --check-prefix=JSON
// JSON:      "inputs":[{"name":"x","element":"f32","shape":[32,32]}]
// JSON-SAME: "arena":{"bytes":8192,"peak_bytes":8192,"unshared_bytes":12288,"buffers":[{"type":"tensor<32x32xf32>","offset":0,"bytes":4096,

// RUN: %python %S/Inputs/svg-text.py < %t.svg | FileCheck %s --check-prefix=SVG
// SVG: text: arena 8.0 KiB, peak alive 8.0 KiB (dashed), without reuse 12.0 KiB
// SVG: title: tensor<32x32xf32>: 4096 bytes at 0, from inspect.mlir:
// SVG: title: tensor<32x32xf32>: 4096 bytes at 4096
// SVG: title: tensor<32x32xf32>: 4096 bytes at 0
func.func @main(%x: tensor<32x32xf32>) -> (tensor<32x32xf32> {terrace.name = "y"}) {
  %0 = graph.contract %x, %x batch [] x [] over [1] x [0] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  %1 = graph.contract %0, %x batch [] x [] over [1] x [0] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  %2 = graph.contract %1, %x batch [] x [] over [1] x [0] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  %3 = graph.contract %2, %x batch [] x [] over [1] x [0] : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
  return %3 : tensor<32x32xf32>
}

// RUN: terrace inspect %s --entry symbolic | FileCheck %s --check-prefix=SYMBOLIC
// SYMBOLIC:      takes x: tensor<(n)x32xf32>
// SYMBOLIC:      for any n with n >= 1
// SYMBOLIC:      product ?x32x32
// SYMBOLIC:      memory that depends on the sizes
// SYMBOLIC-NEXT:   bytes = 128 * n
// SYMBOLIC-NEXT:   if every size is 1024:
// SYMBOLIC-NEXT:   arena {{ *}}131072 bytes for 1 buffer
func.func @symbolic(%x: tensor<?x32xf32> {terrace.dims = ["n", ""]}, %w: tensor<32x32xf32>) -> tensor<?x32xf32>
    attributes {terrace.constraints = ["n >= 1"]} {
  %0 = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  %1 = graph.contract %0, %w batch [] x [] over [1] x [0] : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  return %1 : tensor<?x32xf32>
}

// Names are neither markup in the drawing nor control codes on the terminal.
// RUN: terrace inspect %s --entry '<script>&' --svg - | %python %S/Inputs/svg-text.py | FileCheck %s --check-prefix=MARKUP
// RUN: terrace inspect %s --entry '<script>&' | FileCheck %s --check-prefix=CODES
// MARKUP: text: @<script>&
// MARKUP: from ]]><a>\u{1b}:1:2
// CODES: takes \u{1b}[2J\n: tensor<(\u{7})x32xf32>
// CODES: for any \u{7}
// CODES: ]]><a>\u{1b}:1:2
// CODES: bytes = 128 * \u{7}
func.func @"<script>&"(%x: tensor<?x32xf32> {terrace.name = "\1B[2J\0A", terrace.dims = ["\07", ""]}, %w: tensor<32x32xf32>)
    -> tensor<?x32xf32> {
  %0 = graph.contract %x, %w batch [] x [] over [1] x [0] : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
      loc("]]><a>\1B":1:2)
  %1 = graph.contract %0, %w batch [] x [] over [1] x [0] : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  return %1 : tensor<?x32xf32>
}
