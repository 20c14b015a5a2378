// RUN: terrace-opt %s --split-complex | FileCheck %s
// RUN: %check-pass %s --split-complex
// RUN: terrace run %s --input '[1+2j, -0.5j]' | FileCheck %s --check-prefix=RESULT
// RUN: terrace run %s --input '[(1+2j), -5e-1j]' --backend interp | FileCheck %s --check-prefix=RESULT
// RUN: terrace run %s --input '[1+2j, -0.5j]' --backend gpu-sim -o %t.npy
// RUN: terrace compile %s -o %t.terrace
// RUN: terrace run %t.terrace --input '[1+2j, -0.5j]' | FileCheck %s --check-prefix=RESULT
// RUN: terrace run %s --input %t.npy | FileCheck %s --check-prefix=AGAIN
// RUN: not terrace run %s --input '[1+2i, 0]' 2>&1 | FileCheck %s --check-prefix=MALFORMED

// RESULT: given: [1.0+2.0j, 0.0-0.5j], [1.0, 0.0]
// RESULT: arr_0: tensor<2xcomplex<f32>> = [-2.0+5.0j, 1.75-1.0j]
// AGAIN: given: [-2.0+5.0j, 1.75-1.0j]
// MALFORMED: `1+2i` is not a value of type complex<f32>

!z = tensor<2xcomplex<f32>>

// CHECK: buffer.global @total = dense<{{.*}}> : tensor<2x2xf32>
buffer.global @total = dense<[(1.0,1.0), (2.0,-1.0)]> : !z

// CHECK: func.func private @square(%arg0: tensor<2x2xf32> {terrace.complex})
func.func private @square(%z: !z) -> !z {
  %square = graph.mul %z, %z : !z
  return %square : !z
}

// CHECK-LABEL: @main
// CHECK: effect.print "given"({{.*}}) {terrace.complex = array<i64: 0>} : tensor<2x2xf32>, tensor<2xf32>
// CHECK: effect.all_reduce sum {{.*}} : tensor<2x2xf32>
// CHECK: effect.all_gather {{.*}} : tensor<2x2xf32>
func.func @main(%z: !z) -> !z {
  %x = graph.real %z : tensor<2xf32>
  effect.print "given"(%z, %x) : !z, tensor<2xf32>
  %square = call @square(%z) : (!z) -> !z
  %sum = effect.all_reduce sum %square : !z
  %product = effect.all_reduce product %sum : !z
  %old = buffer.read_global @total : !z
  %new = graph.add %old, %product : !z
  buffer.write_global %new, @total : !z
  return %new : !z
}
