// RUN: terrace-opt %s --hoist-invariants | FileCheck %s
// RUN: %check-pass %s --hoist-invariants

// Each op goes to the outermost place where its operands are known.

// CHECK-LABEL: @nest
// CHECK: graph.exp
// CHECK: scan.for
// CHECK: graph.convert
// CHECK: graph.mul
// CHECK: scan.for
// CHECK-NEXT: graph.add
func.func @nest(%a: f32) -> f32 {
  %r = scan.for %i = 0 to 3 state(%s = %a : f32) {
    %inner = scan.for %j = 0 to 4 state(%t = %s : f32) {
      %e = graph.exp %a : f32
      %x = graph.convert %i : index to f32
      %p = graph.mul %e, %x : f32
      %y = graph.add %t, %p : f32
      scan.yield %y : f32
    }
    scan.yield %inner : f32
  }
  return %r : f32
}
