// RUN: not terrace-opt %s 2>&1 | FileCheck %s

func.func @f(%start: tensor<4xf64>, %next: tensor<3xf64>) {
  %last = scan.for %i = 0 to 2 state(%x = %start : tensor<4xf64>) {
    scan.yield %next : tensor<3xf64>
  }
  return
}

// CHECK:      error: the state changes type between steps
// CHECK-NEXT: --> {{.*}}diagnostics.mlir:5:5
// CHECK:      4 | %last = scan.for
// CHECK-NEXT:   | -- starts as tensor<4xf64>
// CHECK-NEXT: 5 | scan.yield
// CHECK-NEXT:   | ^^^^^^^^^^ continues as tensor<3xf64>
