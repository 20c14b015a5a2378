// RUN: terrace-opt %s --plan-memory --verify-diagnostics

func.func @too_large(%x: f64) {
  // expected-error @+1 {{more than 2^39 bytes}}
  %a = buffer.alloc [524288, 524288] : memref<524288x524288xf64>
  buffer.store %x, %a[0, 0] : memref<524288x524288xf64>
  return
}
