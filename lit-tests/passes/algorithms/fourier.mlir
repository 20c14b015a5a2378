// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: terrace-opt %s --canonicalize --outline-host-ops --call-routines | FileCheck %s --check-prefix=ROUTINE
// RUN: terrace-opt %s --outline-host-ops=routines=false | FileCheck %s --check-prefix=HOST
// RUN: terrace-opt %s --hoist-sequence-work | FileCheck %s --check-prefix=BULK
// RUN: %check-pass %s --canonicalize --hoist-sequence-work --call-routines

// CHECK-LABEL: @real_signal
// CHECK: graph.fft %arg0 along 1 inverse : tensor<2x6x5xf32>
// ROUTINE-LABEL: @real_signal
// ROUTINE: buffer.routine "rfft_f32"[2, 6, 5, 1, 0, 0]
// HOST-LABEL: @real_signal
// HOST: host.invoke
func.func @real_signal(%x: tensor<2x6x5xf32>) -> tensor<2x6x5xf32> {
  %zero = graph.constant dense<0.0> : tensor<2x6x5xf32>
  %y:2 = graph.fft %x, %zero along 1 inverse : tensor<2x6x5xf32>, tensor<2x6x5xf32>
  return %y#1 : tensor<2x6x5xf32>
}

// Neither an imaginary part of ones nor that of half a spectrum can be left out.
// CHECK-LABEL: @both_parts
// CHECK: graph.fft %arg0, %{{.*}} along 0 :
// CHECK: graph.fft %{{.*}}, %{{.*}} along 0 inverse half scaled length [7]
// ROUTINE-LABEL: @both_parts
// ROUTINE: buffer.routine "fft_f64"[1, 4, 1, 0, 0, 0]
// ROUTINE: buffer.routine "irfft_f64"[1, 7, 1, 1, 1, 1]
func.func @both_parts(%x: tensor<4xf64>) -> tensor<7xf64> {
  %one = graph.constant dense<1.0> : tensor<4xf64>
  %zero = graph.constant dense<0.0> : tensor<4xf64>
  %y:2 = graph.fft %x, %one along 0 : tensor<4xf64>, tensor<4xf64>
  %z = graph.fft %y#0, %zero along 0 inverse half scaled length [7] : tensor<4xf64>, tensor<4xf64>
  return %z : tensor<7xf64>
}

// BULK-LABEL: @each_step
// BULK: graph.fft %{{.*}} along 1 half : tensor<9x6xf32>
// BULK: scan.scan
// BULK-NOT: graph.fft
func.func @each_step(%frames: tensor<9x6xf32>, %start: tensor<4xf32>) -> tensor<4xf32> {
  %last = scan.scan %t to 9 sequence(%frame = %frames : tensor<9x6xf32>) state(%level = %start : tensor<4xf32>) {
    %y:2 = graph.fft %frame along 0 half : tensor<6xf32>
    %next = graph.mul %level, %y#0 : tensor<4xf32>
    scan.next %next : tensor<4xf32>
  }
  return %last : tensor<4xf32>
}
