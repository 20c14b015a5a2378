// RUN: terrace-opt %s --call-routines | FileCheck %s --check-prefix=ROUTINE
// RUN: terrace-opt %s --expand-algorithms | FileCheck %s --check-prefix=LOOPS
// RUN: %check-pass %s --call-routines --check-dynamic-size 50
// RUN: %check-pass %s --expand-algorithms --check-dynamic-size 50

// ROUTINE-LABEL: @few_of_short_lines
// ROUTINE: graph.arg_sort
// LOOPS-LABEL: @few_of_short_lines
// LOOPS: scan.for %{{.*}} = 0 to 3
// LOOPS-COUNT-2: combine graph.min
func.func @few_of_short_lines(%x: tensor<4x20xi8>) -> tensor<4x3xi64> {
  %keys = graph.convert %x : tensor<4x20xi8> to tensor<4x20xi32>
  %r = graph.arg_sort %keys first [3] : tensor<4x20xi32>
  return %r : tensor<4x3xi64>
}

// ROUTINE-LABEL: @few_of_any_line
// ROUTINE: buffer.routine "arg_sort_i64"[2, %{{.*}}, 3, 2, %{{.*}} * 2]
// LOOPS-LABEL: @few_of_any_line
// LOOPS-COUNT-2: combine graph.min
func.func @few_of_any_line(%keys: tensor<2x?xi64>) -> tensor<2x3xi64> {
  %r = graph.arg_sort %keys first [3] : tensor<2x?xi64>
  return %r : tensor<2x3xi64>
}

// ROUTINE-LABEL: @all
// ROUTINE: buffer.routine "arg_sort_i32"[1, 40, 40, 1, 40]
// LOOPS-LABEL: @all
// LOOPS: scan.for %{{.*}} = 0 to 6
// LOOPS-NOT: graph.reduce
func.func @all(%keys: tensor<40xi32>) -> tensor<40xi64> {
  %r = graph.arg_sort %keys first [40] : tensor<40xi32>
  return %r : tensor<40xi64>
}
