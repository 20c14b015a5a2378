// RUN: terrace-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{a block has from 1 to 1024 threads, not 2048}}
  kernel.launch %block to 1, %thread to 2048 { scan.yield }
  return
}

// -----

func.func private @plain(index, index)
func.func @f() {
  // expected-error @below {{there is no kernel @plain that takes (index, index)}}
  kernel.launch_func @plain[1]()
  return
}

// -----

func.func @f() {
  // expected-error @below {{at most 49152 bytes}}
  %0 = kernel.shared : memref<20000xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{the mask must be below 32}}
  %0 = kernel.shuffle %x xor 32 : f32
  return
}

// -----

func.func @f(%p: vector<2xi16>, %x: f32) {
  // expected-error @below {{it multiplies four of vector<2xi16> by two}}
  %0:4 = kernel.mma f16 [%p] x [%p, %p] + [%x, %x, %x, %x]
  return
}

// -----

func.func @f(%a: memref<4xf32>, %b: memref<5xf32>) {
  // expected-error @below {{both buffers must be contiguous and of one type}}
  kernel.upload %a, %b : memref<4xf32>
  return
}

// -----

func.func @f(%a: memref<4xf32, strided<[2]>>) {
  // expected-error @below {{the source must be contiguous}}
  %b = kernel.mirror %a : memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{a vote is an i1, not i32}}
  %0 = kernel.ballot %x
  return
}

// -----

func.func @f(%x: f32, %sums: memref<4xf32>) {
  // expected-error @below {{it combines an i32 or an i64, not f32}}
  kernel.atomic add %x, %sums[0] : memref<4xf32>
  return
}

// -----

func.func @f(%x: i32, %sums: memref<4xi64>) {
  // expected-error @below {{memref<4xi64> is not a contiguous row of elements as wide as i32}}
  kernel.atomic add %x, %sums[0] : memref<4xi64>
  return
}

// -----

func.func @f(%global: memref<256xf16>) {
  // expected-error @below {{it reads a `kernel.shared` of rank 1 with 16-bit elements}}
  %0:4 = kernel.load_matrices %global[0] : memref<256xf16>
  return
}
