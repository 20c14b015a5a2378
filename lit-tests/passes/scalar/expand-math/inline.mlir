// RUN: terrace-opt %s --expand-math | FileCheck %s
// RUN: terrace-opt %s --expand-math=fma=false | FileCheck %s --check-prefix=PLAIN
// RUN: %check-pass %s --expand-math --check-tolerance 1e-6

// PLAIN-NOT: graph.fma
// CHECK-NOT: graph.exp
// CHECK: graph.fma
// CHECK: graph.shift_left {{.*}} : vector<4xi32>
// CHECK-NOT: {{graph.(exp|log|tanh|convert)|scan.if}}
func.func @mish(%x: vector<4xf32>) -> vector<4xf32> {
  %e = graph.exp %x : vector<4xf32>
  %l = graph.log1p %e : vector<4xf32>
  %t = graph.tanh %l : vector<4xf32>
  return %t : vector<4xf32>
}
