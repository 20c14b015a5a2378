// RUN: terrace-opt %s --insert-checks --decompose --fuse="widen-late=true" --bufferize --elide-copies --reuse-buffers --canonicalize \
// RUN:   --find-instances --place-on-device -o %t.placed
// RUN: terrace-opt %t.placed --map-to-grid --canonicalize --dce | FileCheck %s
// RUN: terrace-opt %t.placed --map-to-grid="reassociate=false" | FileCheck %s --check-prefix=STRICT

// STRICT-NOT: kernel.shuffle %{{.*}} xor {{[1-9]}}
// STRICT-NOT: kernel.mma

// CHECK-LABEL: @elementwise
// CHECK: kernel.launch %{{.*}} to 1024, %{{.*}} to 256
// CHECK-NOT: scan.if
// CHECK: buffer.load {{.*}} as vector<4xf32>
func.func @elementwise(%x: tensor<1024x1024xf32>) -> tensor<1024x1024xf32> {
  %y = graph.neg %x : tensor<1024x1024xf32>
  return %y : tensor<1024x1024xf32>
}

// A window that starts between two vectors is read element by element.
// CHECK-LABEL: @misaligned
// CHECK: kernel.launch
// CHECK-NOT: as vector
// CHECK: kernel.download
func.func @misaligned(%x: tensor<4100xf32>) -> tensor<4096xf32> {
  %window = graph.slice %x[1] sizes [4096] strides [1] : tensor<4100xf32> -> tensor<4096xf32>
  %y = graph.neg %window : tensor<4096xf32>
  return %y : tensor<4096xf32>
}

// CHECK-LABEL: @full_sum
// CHECK: kernel.launch
// CHECK: kernel.shuffle %{{.*}} xor 16
// CHECK: kernel.barrier
// CHECK: kernel.launch %{{.*}} to 1,
func.func @full_sum(%x: tensor<1000000xf32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %y = graph.reduce %x from %zero over [0] : tensor<1000000xf32> -> tensor<f32> combine graph.add
  return %y : tensor<f32>
}

// CHECK-LABEL: @transpose
// CHECK: kernel.shared : memref<32x33xf32>
// CHECK: kernel.barrier
func.func @transpose(%x: tensor<100x200xf32>) -> tensor<200x100xf32> {
  %y = graph.transpose %x dims [1, 0] : tensor<100x200xf32> -> tensor<200x100xf32>
  return %y : tensor<200x100xf32>
}

// The activation is the product's epilogue, so there is one launch.
// CHECK-LABEL: @product
// CHECK: kernel.launch
// CHECK: kernel.shared
// CHECK: kernel.barrier
// CHECK-NOT: kernel.launch
// CHECK: graph.tanh
// CHECK-NOT: kernel.launch
func.func @product(%a: tensor<100x50xf32>, %b: tensor<50x70xf32>) -> tensor<100x70xf32> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<100x50xf32>, tensor<50x70xf32>) -> tensor<100x70xf32>
  %y = graph.tanh %c : tensor<100x70xf32>
  return %y : tensor<100x70xf32>
}

// CHECK-LABEL: @half_product
// CHECK: kernel.launch
// CHECK-NOT: kernel.launch
// CHECK: kernel.mma bf16
// CHECK-NOT: kernel.launch
func.func @half_product(%a: tensor<100x50xbf16>, %b: tensor<50x70xbf16>) -> tensor<100x70xbf16> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<100x50xbf16>, tensor<50x70xbf16>) -> tensor<100x70xbf16>
  return %c : tensor<100x70xbf16>
}
