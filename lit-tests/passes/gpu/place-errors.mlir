// RUN: terrace-opt %s --place-on-device --split-input-file --verify-diagnostics

func.func @planned() -> memref<4xf32> {
  // expected-error @below {{comes before the stage `planned`, which this `buffer.output` has reached}}
  %y = buffer.output 0 : memref<4xf32>
  return %y : memref<4xf32>
}

// -----

func.func @copy(%x: memref<4xf32>) -> memref<4xf32> {
  %y = buffer.alloc [4] : memref<4xf32>
  // expected-error @below {{a kernel cannot hold this op; it needs what `expand-copies` leaves}}
  buffer.copy %x, %y : memref<4xf32> to memref<4xf32>
  return %y : memref<4xf32>
}
