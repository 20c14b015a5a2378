// RUN: recur-opt %s --convert-recur-to-scan --canonicalize | FileCheck %s
// RUN: recur-opt %s --expand-softplus | FileCheck %s --check-prefix EXPANDED

// CHECK-LABEL: @steps
// CHECK: scan.scan
// CHECK-NEXT: sequence(%{{.*}} = %arg0 : tensor<?xf64>)
// CHECK-NEXT: state(%[[OLDER:.*]], %{{.*}} = %arg1 taps [-2, -1] : tensor<2xf64>)
// CHECK-NEXT: trace(tensor<?xf64>)
// CHECK: %[[OLD:.*]] = graph.extract %[[OLDER]][]
// CHECK: recur.softplus %[[OLD]]
// CHECK: scan.assert %{{.*}}, "the value is not in [-9, 9]"
// CHECK: scan.next

// EXPANDED: recur.past
// EXPANDED-NOT: recur.softplus
// EXPANDED: graph.log1p
// EXPANDED: recur.check
func.func @steps(%xs: tensor<?xf64>, %start: tensor<2xf64>) -> tensor<?xf64> {
  %ys = recur.each (%x = %xs) with (%y = %start : !recur.history<2>) {
    %old = recur.past %y[t - 2] : !recur.history<2>
    %kept = recur.softplus %old
    %new = graph.sub %x, %kept : f64
    recur.check %new in <-9, 9>
    recur.next %new remember %new
  }
  return %ys : tensor<?xf64>
}

// CHECK-LABEL: @argument(%arg0: tensor<3xf64>) -> f64
// CHECK-NEXT: graph.extract %arg0[2]
func.func @argument(%y: !recur.history<3>) -> f64 {
  %latest = recur.past %y[t - 1] : !recur.history<3>
  return %latest : f64
}
