// RUN: terrace-opt %s --decompose --fuse="widen-late=true" | FileCheck %s
// RUN: terrace-opt %s --decompose --fuse | FileCheck %s --check-prefix=DEFAULT
// RUN: %check-pass %s --decompose --fuse="widen-late=true"

// CHECK-LABEL: @halves
// CHECK-NOT: graph.convert
// CHECK: reduce %{{.*}} < 7
// CHECK: graph.convert {{.*}} f16 to f32
// CHECK: graph.convert {{.*}} f16 to f32
// DEFAULT-LABEL: @halves
// DEFAULT: graph.convert {{.*}} f16 to f32
// DEFAULT: reduce %{{.*}} < 7
func.func @halves(%a: tensor<9x7xf16>, %b: tensor<7x8xf16>) -> tensor<9x8xf16> {
  %c = graph.contract %a, %b batch [] x [] over [1] x [0] : (tensor<9x7xf16>, tensor<7x8xf16>) -> tensor<9x8xf16>
  return %c : tensor<9x8xf16>
}

// Other conversions are still made once, before the product.
// CHECK-LABEL: @integers
// CHECK: graph.convert {{.*}} i8 to f32
// CHECK: reduce %{{.*}} < 7
// CHECK-NOT: graph.convert
func.func @integers(%a: tensor<9x7xi8>, %b: tensor<7x8xf32>) -> tensor<9x8xf32> {
  %wide = graph.convert %a : tensor<9x7xi8> to tensor<9x7xf32>
  %c = graph.contract %wide, %b batch [] x [] over [1] x [0] : (tensor<9x7xf32>, tensor<7x8xf32>) -> tensor<9x8xf32>
  return %c : tensor<9x8xf32>
}
