// RUN: terrace-opt %s --convert-arith-to-graph | FileCheck %s
// RUN: %check-pass %s --convert-arith-to-graph

// CHECK-LABEL: @signed
// CHECK-NEXT: graph.div %arg0, %arg1 : tensor<?xi32>
// CHECK-NEXT: graph.convert {{.*}} : tensor<?xi32> to tensor<?xf32>
// CHECK-NEXT: graph.exp
func.func @signed(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xf32> {
  %q = arith.divsi %x, %y : tensor<?xi32>
  %f = arith.sitofp %q : tensor<?xi32> to tensor<?xf32>
  %e = math.exp %f : tensor<?xf32>
  return %e : tensor<?xf32>
}

// CHECK-LABEL: @unsigned
// CHECK-NEXT: %[[X:.*]] = graph.bitcast %arg0 : i32 to ui32
// CHECK-NEXT: %[[Y:.*]] = graph.bitcast %arg1 : i32 to ui32
// CHECK-NEXT: %[[Q:.*]] = graph.div %[[X]], %[[Y]] : ui32
// CHECK-NEXT: graph.bitcast %[[Q]] : ui32 to i32
func.func @unsigned(%x: i32, %y: i32) -> i32 {
  %q = arith.divui %x, %y : i32
  return %q : i32
}
