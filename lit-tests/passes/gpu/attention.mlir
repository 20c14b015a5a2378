// RUN: terrace-opt %s --decompose --fuse=widen-late=true --bufferize --elide-copies --reuse-buffers --canonicalize -o %t.nests
// RUN: terrace-opt %t.nests --group-attention | FileCheck %s
// RUN: %check-pass %t.nests --group-attention
// RUN: terrace-opt %t.nests --group-attention --place-on-device --map-to-grid --canonicalize --dce | FileCheck %s --check-prefix=GRID
// RUN: terrace compile %s --entry softmax --backend gpu-sim --strict-fp --emit ir -o - | FileCheck %s --check-prefix=STRICT
// RUN: terrace compile %s --entry weights_are_results --backend gpu-sim --remarks --emit ir -o %t.ir 2>&1 | FileCheck %s --check-prefix=REMARK

!rows = tensor<40x8xf32>
!keys = tensor<100x8xf32>
!scores = tensor<40x100xf32>

// CHECK-LABEL: @softmax
// CHECK-NOT: structured.nest
// CHECK: scan.parallel %{{.*}} to 1 attributes {kernel.attention}
// GRID-LABEL: @softmax
// GRID-NOT: memref<40x100xf32>
// GRID: kernel.launch
// GRID-NOT: kernel.launch
// GRID: return
// STRICT-COUNT-3: kernel.launch_func
func.func @softmax(%q: !rows, %k: !keys, %v: !keys) -> !rows {
  %s = graph.contract %q, %k batch [] x [] over [1] x [1] : (!rows, !keys) -> !scores
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %m = graph.reduce %s from %lowest over [1] : !scores -> tensor<40xf32> combine graph.max
  %ms = graph.broadcast %m to [40, 100] dims [0] : tensor<40xf32> -> !scores
  %x = graph.sub %s, %ms : !scores
  %e = graph.exp %x : !scores
  %l = graph.reduce %e from %zero over [1] : !scores -> tensor<40xf32> combine graph.add
  %ls = graph.broadcast %l to [40, 100] dims [0] : tensor<40xf32> -> !scores
  %p = graph.div %e, %ls : !scores
  %o = graph.contract %p, %v batch [] x [] over [1] x [0] : (!scores, !keys) -> !rows
  return %o : !rows
}

// The values of rows may be kept.
// CHECK-LABEL: @sums_are_results
// CHECK: kernel.attention
func.func @sums_are_results(%q: !rows, %k: !keys, %v: !keys) -> (!rows, tensor<40xf32>) {
  %s = graph.contract %q, %k batch [] x [] over [1] x [1] : (!rows, !keys) -> !scores
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %m = graph.reduce %s from %lowest over [1] : !scores -> tensor<40xf32> combine graph.max
  %ms = graph.broadcast %m to [40, 100] dims [0] : tensor<40xf32> -> !scores
  %x = graph.sub %s, %ms : !scores
  %e = graph.exp %x : !scores
  %l = graph.reduce %e from %zero over [1] : !scores -> tensor<40xf32> combine graph.add
  %ls = graph.broadcast %l to [40, 100] dims [0] : tensor<40xf32> -> !scores
  %p = graph.div %e, %ls : !scores
  %o = graph.contract %p, %v batch [] x [] over [1] x [0] : (!scores, !keys) -> !rows
  return %o, %l : !rows, tensor<40xf32>
}

// CHECK-LABEL: @weights_are_results
// CHECK-NOT: kernel.attention
// REMARK: remark: the scores of this attention are stored: they are needed outside it
func.func @weights_are_results(%q: !rows, %k: !keys, %v: !keys) -> (!rows, !scores) {
  %s = graph.contract %q, %k batch [] x [] over [1] x [1] : (!rows, !keys) -> !scores
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %m = graph.reduce %s from %lowest over [1] : !scores -> tensor<40xf32> combine graph.max
  %ms = graph.broadcast %m to [40, 100] dims [0] : tensor<40xf32> -> !scores
  %x = graph.sub %s, %ms : !scores
  %e = graph.exp %x : !scores
  %l = graph.reduce %e from %zero over [1] : !scores -> tensor<40xf32> combine graph.add
  %ls = graph.broadcast %l to [40, 100] dims [0] : tensor<40xf32> -> !scores
  %p = graph.div %e, %ls : !scores
  %o = graph.contract %p, %v batch [] x [] over [1] x [0] : (!scores, !keys) -> !rows
  return %o, %p : !rows, !scores
}

// A reduction down the columns needs the rows of other blocks.
// CHECK-LABEL: @down_the_columns
// CHECK-NOT: kernel.attention
func.func @down_the_columns(%q: !rows, %k: !keys, %v: !keys) -> !rows {
  %s = graph.contract %q, %k batch [] x [] over [1] x [1] : (!rows, !keys) -> !scores
  %zero = arith.constant 0.0 : f32
  %l = graph.reduce %s from %zero over [0] : !scores -> tensor<100xf32> combine graph.add
  %ls = graph.broadcast %l to [40, 100] dims [1] : tensor<100xf32> -> !scores
  %p = graph.sub %s, %ls : !scores
  %o = graph.contract %p, %v batch [] x [] over [1] x [0] : (!scores, !keys) -> !rows
  return %o : !rows
}

// CHECK-LABEL: @other_key
// CHECK-NOT: kernel.attention
func.func @other_key(%q: !rows, %k: !keys, %v: !keys) -> !rows {
  %s = graph.contract %q, %k batch [] x [] over [1] x [1] : (!rows, !keys) -> !scores
  %r = graph.reverse %s dims [1] : !scores
  %p = graph.max %s, %r : !scores
  %o = graph.contract %p, %v batch [] x [] over [1] x [0] : (!scores, !keys) -> !rows
  return %o : !rows
}
