// RUN: terrace-opt %s --expand-math | FileCheck %s
// RUN: %check-pass %s --expand-math --check-tolerance 1e-15

// CHECK: %[[HUGE:.*]] = graph.compare gt
// CHECK: %[[ANY:.*]] = graph.or
// CHECK-NEXT: scan.if %[[ANY]]
// CHECK-NEXT: %[[EXACT:.*]] = graph.sin
// CHECK-NEXT: graph.select %[[HUGE]], %[[EXACT]]
func.func @one_huge_lane(%x: vector<2xf64>) -> vector<2xf64> {
  %scale = arith.constant dense<[1.0, 1.0e200]> : vector<2xf64>
  %angle = graph.mul %x, %scale : vector<2xf64>
  %y = graph.sin %angle : vector<2xf64>
  return %y : vector<2xf64>
}
