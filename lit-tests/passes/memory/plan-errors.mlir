// RUN: terrace-opt %s --plan-memory --verify-diagnostics

func.func @too_large(%x: f64) {
  // expected-error @+1 {{more than 2^39 bytes}}
  %a = buffer.alloc [16777216, 16777216] : memref<16777216x16777216xf64>
  buffer.store %x, %a[0, 0] : memref<16777216x16777216xf64>
  return
}
