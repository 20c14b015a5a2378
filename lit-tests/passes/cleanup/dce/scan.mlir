// RUN: terrace-opt %s --dce | FileCheck %s
// RUN: %check-pass %s --dce

// CHECK-LABEL: @main
// CHECK-NEXT: %0:2 = scan.scan
// CHECK-NEXT: sequence(%{{[a-z0-9]*}} = %arg0 : tensor<4xf32>)
// CHECK-NEXT: state(%{{[a-z0-9]*}} = %arg1 : tensor<f32>)
// CHECK-NEXT: trace(tensor<4xf32>) {
// CHECK-NEXT: graph.add
// CHECK-NEXT: scan.next
func.func @main(%xs: tensor<4xf32>, %start: tensor<f32>) -> tensor<4xf32> {
  %ys = graph.exp %xs : tensor<4xf32>
  %r:4 = scan.scan %t to 4 sequence(%y = %ys : tensor<4xf32>, %x = %xs : tensor<4xf32>)
      state(%product = %start : tensor<f32>, %sum = %start : tensor<f32>) trace(tensor<4xf32>, tensor<4xf32>) {
    %p = graph.mul %product, %y : tensor<f32>
    %s = graph.add %sum, %x : tensor<f32>
    scan.next %p, %s : tensor<f32>, tensor<f32> emit %p, %s : tensor<f32>, tensor<f32>
  }
  return %r#3 : tensor<4xf32>
}

// The state that stops a scan is needed, whether or not its result is.
// CHECK-LABEL: @until
// CHECK: state(
// CHECK: graph.add
func.func @until(%start: i32, %row: tensor<f32>) -> tensor<?xf32> {
  %one = graph.constant 1 : i32
  %last = graph.constant 5 : i32
  %r:2 = scan.scan %t state(%k = %start : i32) trace(tensor<?xf32>) {
    %l = graph.add %k, %one : i32
    %done = graph.compare ge, %l, %last : i32
    scan.next %l : i32 emit %row : tensor<f32> until %done
  }
  return %r#1 : tensor<?xf32>
}
