// RUN: %round-trip
// RUN: terrace-opt %s --flatten-tuples | FileCheck %s --check-prefix=FLAT
// RUN: terrace run %s --input "[1, 2]" | FileCheck %s --check-prefix=RUNS
// RUN: terrace run %s --input "[1, 2]" --backend interp | FileCheck %s --check-prefix=RUNS
// RUN: terrace run %s --input "[1, 2]" --backend gpu-sim | FileCheck %s --check-prefix=RUNS

// CHECK-LABEL: func.func private @shout
// CHECK: = effect.print "shout"(%{{.*}}) after %{{.*}} : tensor<2xf32>
// FLAT-LABEL: func.func private @shout(%{{[^:]*}}: tensor<2xf32>) -> tensor<f32>
func.func private @shout(%t: !effect.token, %x: tensor<2xf32>) -> (tensor<f32>, !effect.token) {
  %next = effect.print "shout"(%x) after %t : tensor<2xf32>
  %y = graph.contract %x, %x batch [] x [] over [0] x [0] : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
  return %y, %next : tensor<f32>, !effect.token
}

// CHECK-LABEL: func.func @main
// CHECK: = effect.start
// CHECK: = effect.send %{{.*}} to %{{.*}} tag 7 after %{{.*}} : tensor<2xf32>
// CHECK: = effect.receive from %{{.*}} tag 7 after %{{.*}} : tensor<?xf32>
// CHECK: = effect.all_reduce max %{{.*}} after %{{.*}} : tensor<?xf32>
// CHECK: = effect.all_gather %{{[^ ]*}} : tensor<?xf32>
// CHECK: = effect.broadcast %{{.*}} from %{{.*}} after %{{.*}} : tensor<?x?xf32>
// FLAT-LABEL: func.func @main(%{{[^:]*}}: tensor<2xf32> {terrace.name = "x"}) -> (tensor<2xf32> {terrace.name = "slope"})
// FLAT-NOT: token
// FLAT: wrt [0]
// FLAT-NOT: token
// RUNS: all: {{\[\[}}1.0, 2.0]], [1.0, 2.0]
// RUNS-NEXT: step
// RUNS-NEXT: step
// RUNS-NEXT: one rank
// RUNS-NEXT: shout: [1.0, 2.0]
// RUNS-NEXT: slope: tensor<2xf32> = [2.0, 4.0]
func.func @main(%t: !effect.token, %x: tensor<2xf32> {terrace.name = "x"})
    -> (!effect.token, tensor<2xf32> {terrace.name = "slope"}) {
  %t0 = effect.start
  %rank = effect.rank
  %ranks = effect.ranks
  %t1 = effect.send %x to %rank tag 7 after %t0 : tensor<2xf32>
  %got, %t2 = effect.receive from %rank tag 7 after %t1 : tensor<?xf32>
  %most, %t3 = effect.all_reduce max %got after %t2 : tensor<?xf32>
  %all = effect.all_gather %most : tensor<?xf32>
  %first, %t4 = effect.broadcast %all from %rank after %t3 : tensor<?x?xf32>
  %t5 = effect.print "all"(%first, %x) after %t4 : tensor<?x?xf32>, tensor<2xf32>
  %t6, %kept = scan.scan %i to 2 state(%s = %t5 : !effect.token, %k = %x : tensor<2xf32>) {
    %next = effect.print "step"() after %s
    scan.next %next, %k : !effect.token, tensor<2xf32>
  }
  %many = graph.compare lt, %ranks, %rank : index
  %t7 = scan.if %many -> !effect.token {
    scan.yield %t6 : !effect.token
  } else {
    %next = effect.print "one rank"() after %t6
    scan.yield %next : !effect.token
  }
  %y, %t8, %slope = autodiff.reverse @shout(%t7, %kept) wrt [1]
    : (!effect.token, tensor<2xf32>) -> (tensor<f32>, !effect.token, tensor<2xf32>)
  return %t8, %slope : !effect.token, tensor<2xf32>
}
