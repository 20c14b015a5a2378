// RUN: terrace run %s -i '[1, 2]' -i '[[1, 1], [2, 2]]' | FileCheck %s
// RUN: not terrace run %s -i '[1, 2]' -i '[[1, 1, 1]]' 2>&1 | FileCheck %s --check-prefix NAMES
// RUN: not terrace run %s -i '[1, 2]' -i '[[1, 1, 1]]' --backend interp 2>&1 | FileCheck %s --check-prefix NAMES
// RUN: not terrace run %s -i '[1, 2]' -i '[[1, 1, 1]]' --grad 0 2>&1 | FileCheck %s --check-prefix NAMES
// RUN: not terrace run %s -i '[1]' -i '[[1]]' 2>&1 | FileCheck %s --check-prefix EVEN
// RUN: not terrace run %s -i '[1, 2]' -i '[[1, 1], [1, 1], [1, 1], [1, 1]]' 2>&1 | FileCheck %s --check-prefix BOTH

// CHECK: 1.0
// NAMES: error: the size `n` is 2 in dimension 0 of argument 0 (`x`), but 3 in dimension 1 of argument 1 (`w`)
// EVEN: error: the constraint `n % 2 == 0` does not hold: `n` is 1 in dimension 0 of argument 0 (`x`)
// BOTH: does not hold: `n` is 2 in dimension 0 of argument 0 (`x`), `rows` is 4 in dimension 0 of argument 1 (`w`)
func.func @main(%x: tensor<?xf32> {terrace.dims = ["n"]}, %w: tensor<?x?xf32> {terrace.dims = ["rows", "n"]}) -> f32
    attributes {terrace.constraints = ["n % 2 == 0", "rows <= max(2 * (n - 1) + 1, -4 / n)"]} {
  %first = graph.extract %x[0] : tensor<?xf32>
  return %first : f32
}
