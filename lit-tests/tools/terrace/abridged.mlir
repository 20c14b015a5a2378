// A result of many short dimensions is abridged too.
// RUN: terrace run %s --backend interp | grep -c '1, 1, 1, 1' | FileCheck %s
// CHECK: 2048
!wide = tensor<4x4x4x2x4x4x4x4x4x4xi8>
func.func @main() -> !wide {
  %ones = graph.constant dense<1> : !wide
  return %ones : !wide
}
