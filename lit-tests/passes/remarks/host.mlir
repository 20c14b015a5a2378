// RUN: terrace-opt %s --remarks --allow-unregistered-dialect --outline-host-ops -o /dev/null 2> %t
// RUN: FileCheck %s < %t
// RUN: grep -c ^remark: %t | grep -x 3

func.func @main(%x: tensor<8xf32>, %start: f32) -> tensor<f32> {
  // CHECK:      remark: `host.apply` runs on the host: it calls a function of the calling program
  // CHECK-NEXT: host.mlir:[[# @LINE + 1]]:
  %y = host.apply "unique"(%x) : (tensor<8xf32>) -> tensor<8xf32>

  // CHECK:      remark: `demo.roll` runs on the host: no pass can lower it, so the interpreter runs it
  // CHECK-NEXT: host.mlir:[[# @LINE + 1]]:
  %z = "demo.roll"(%y) : (tensor<8xf32>) -> tensor<8xf32>

  // CHECK:      remark: `structured.nest` runs on the host: it holds `demo.tick`, which cannot be compiled
  // CHECK-NEXT: host.mlir:[[# @LINE + 1]]:
  structured.nest (%i < 8) {
    "demo.tick"(%i) : (index) -> ()
    graph.yield
  }

  // The host is where an effect is meant to run, and the rest is compiled.
  effect.print "rolled"(%z) : tensor<8xf32>
  %sum = graph.reduce %z from %start over [0] : tensor<8xf32> -> tensor<f32> combine graph.add
  return %sum : tensor<f32>
}
