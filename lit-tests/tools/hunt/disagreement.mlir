// A sum of other floats than the generator's is regrouped, and the hunt must notice.
// RUN: not terrace-hunt check %s --on cranelift 2>&1 | FileCheck %s
// CHECK: error: Cranelift: a result differs
// RUN: not terrace-hunt check %s 2>&1 | FileCheck %s --check-prefix=PASS
// PASS: error: Passes: after `{{tile|vectorize}}`, a result differs

func.func @main(%x: tensor<999xf32> {hunt.number = 1}) -> tensor<f32> {
  %zero = graph.constant 0.0 : f32
  %tenth = graph.constant dense<0.1> : tensor<999xf32>
  %y = graph.add %x, %tenth : tensor<999xf32>
  %sum = graph.reduce %y from %zero over [0] : tensor<999xf32> -> tensor<f32> combine graph.add
  return %sum : tensor<f32>
}
