// RUN: terrace-opt %s --lower-scans | FileCheck %s
// RUN: %check-pass %s --lower-scans

// CHECK-NOT: scan.
// CHECK: return %arg0
func.func @holds_another_scan(%start: tensor<f32>) -> tensor<f32> {
  %last = scan.scan %t to 0 state(%x = %start : tensor<f32>) {
    %doubled = scan.scan %u to 3 state(%y = %x : tensor<f32>) {
      %sum = graph.add %y, %y : tensor<f32>
      scan.next %sum : tensor<f32>
    }
    scan.next %doubled : tensor<f32>
  }
  return %last : tensor<f32>
}
