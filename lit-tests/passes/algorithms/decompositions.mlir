// RUN: terrace-opt %s --outline-host-ops --call-routines --expand-algorithms | FileCheck %s
// RUN: terrace-opt %s --outline-host-ops=routines=false | FileCheck %s --check-prefix=HOST
// RUN: terrace-opt %s --outline-host-ops='routines=false reassociate=false' | FileCheck %s --check-prefix=STRICT
// RUN: %check-pass %s --check-tolerance=1e-12 --call-routines --expand-algorithms

// A small QR is written out, for a whole batch, unless it must have the interpreter's bits.
// CHECK-LABEL: @small_qr
// CHECK-NOT: buffer.routine
// CHECK-COUNT-2: graph.sqrt
// CHECK-NOT: graph.qr
// HOST-LABEL: @small_qr
// HOST-NEXT: graph.qr
// STRICT-LABEL: @small_qr
// STRICT-NEXT: host.invoke
func.func @small_qr(%a: tensor<?x3x2xf64>) -> (tensor<?x3x2xf64>, tensor<?x2xf64>) {
  %factors, %taus = graph.qr %a : tensor<?x3x2xf64>
  return %factors, %taus : tensor<?x3x2xf64>, tensor<?x2xf64>
}

// CHECK-LABEL: @other_qrs
// CHECK: buffer.routine "qr"[1, 20, 10, 4, 0, 0, 800, 800, 40]
// CHECK: buffer.routine "qr_complex"[1, 2, 2, 8, 0, 0, 32, 32, 32, 32, 16, 16]
// HOST-LABEL: @other_qrs
// HOST-COUNT-2: host.invoke
func.func @other_qrs(%a: tensor<20x10xf32>, %x: tensor<2x2xf64>) -> (tensor<10xf32>, tensor<2xf64>) {
  %large:2 = graph.qr %a : tensor<20x10xf32>
  %complex:4 = graph.qr %x, %x : tensor<2x2xf64>, tensor<2x2xf64>
  return %large#1, %complex#3 : tensor<10xf32>, tensor<2xf64>
}

// CHECK-LABEL: @spectra
// CHECK: buffer.routine "eigh"[5, 3, 3, 4, 0, 0, 36, 12, 0]
// CHECK: buffer.routine "svd"[5, 3, 3, 4, 1, 1, 36, 12, 36, 36]
func.func @spectra(%a: tensor<5x3x3xf32>) -> (tensor<5x3xf32>, tensor<5x3x3xf32>) {
  %h:2 = graph.eigh %a : tensor<5x3x3xf32>
  %s:3 = graph.svd %a vectors full : tensor<5x3x3xf32>
  return %h#0, %s#1 : tensor<5x3xf32>, tensor<5x3x3xf32>
}
