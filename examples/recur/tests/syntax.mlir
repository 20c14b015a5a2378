// The custom form and the generic form read back as the same IR.
// RUN: recur-opt %s -o %t
// RUN: FileCheck %s < %t
// RUN: recur-opt %t | diff - %t
// RUN: recur-opt %s --mlir-print-op-generic -o %t.generic
// RUN: FileCheck %s --check-prefix GENERIC < %t.generic
// RUN: recur-opt %t.generic | diff - %t

!two = !recur.history< 2 >
#positive = #recur.interval<0, inf>

func.func @all(%xs: tensor<?xf64>, %start: tensor<2xf64>) -> tensor<?xf64> {
  // CHECK: recur.each (%arg2 = %arg0) with (%arg3 = %arg1 : !recur.history<2>) attributes {tag} {
  %ys = recur.each (%x = %xs) with (%y = %start : !two) attributes {tag} {
    // CHECK-NEXT: %1 = recur.past %arg3[t - 2] : !recur.history<2>
    %old = recur.past %y[t-2] : !two
    // CHECK-NEXT: %2 = recur.softplus %1
    %new = recur.softplus %old
    // CHECK-NEXT: recur.check %2 in <0.0, inf>
    // GENERIC: "recur.check"(%2) <{interval = #recur.interval<0.0, inf>}> : (f64) -> ()
    recur.check %new in #positive
    // CHECK-NEXT: recur.check %arg2 in <-inf, 1e-7>
    recur.check %x in <-inf, 1.0e-7>
    // CHECK-NEXT: recur.next %arg2 remember %2
    recur.next %x remember %new
  }
  // CHECK: recur.each (%{{.*}} = %arg0, %{{.*}} = %0) {
  %copy = recur.each (%x = %xs, %y = %ys) {
    recur.next %y
  }
  return %copy : tensor<?xf64>
}
