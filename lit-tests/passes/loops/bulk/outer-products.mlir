// RUN: terrace-opt %s --sink-trace-work | FileCheck %s
// RUN: %check-pass %s --sink-trace-work --check-tolerance 1e-5
// RUN: terrace-opt %s --sink-trace-work='reassociate=false' | FileCheck %s --check-prefix STRICT

// STRICT-NOT: trace(

// A large state that only sums outer products is one contraction of two traces.

// CHECK-LABEL: @broadcasts
// CHECK: scan.next
// CHECK-NEXT: }
// CHECK-NEXT: graph.contract {{.*}} over [0] x [0] : (tensor<5x20xf32>, tensor<5x16xf32>) -> tensor<20x16xf32>
// CHECK-NEXT: return
func.func @broadcasts(%xs: tensor<5x20xf32>, %a: tensor<16xf32>) -> tensor<20x16xf32> {
  %start = graph.constant dense<0.0> : tensor<20x16xf32>
  %r:2 = scan.scan %t to 5 sequence(%x = %xs backward : tensor<5x20xf32>) state(%h = %a : tensor<16xf32>, %sum = %start : tensor<20x16xf32>) {
    %column = graph.broadcast %x to [20, 16] dims [0] : tensor<20xf32> -> tensor<20x16xf32>
    %row = graph.broadcast %h to [20, 16] dims [1] : tensor<16xf32> -> tensor<20x16xf32>
    %term = graph.mul %row, %column : tensor<20x16xf32>
    %total = graph.add %sum, %term : tensor<20x16xf32>
    %next = graph.sin %h : tensor<16xf32>
    scan.next %next, %total : tensor<16xf32>, tensor<20x16xf32>
  }
  return %r#1 : tensor<20x16xf32>
}

// CHECK-LABEL: @transposed
// CHECK: scan.next
// CHECK-NEXT: }
// CHECK-NEXT: graph.contract {{.*}} over [0] x [0] : (tensor<5x20xf32>, tensor<5x16xf32>) -> tensor<20x16xf32>
// CHECK-NEXT: graph.sub
func.func @transposed(%xs: tensor<5x20xf32>, %a: tensor<16xf32>) -> tensor<20x16xf32> {
  %start = graph.constant dense<1.0> : tensor<20x16xf32>
  %r:2 = scan.scan %t to 5 sequence(%x = %xs backward : tensor<5x20xf32>) state(%h = %a : tensor<16xf32>, %sum = %start : tensor<20x16xf32>) {
    %outer = graph.contract %h, %x batch [] x [] over [] x [] : (tensor<16xf32>, tensor<20xf32>) -> tensor<16x20xf32>
    %term = graph.transpose %outer dims [1, 0] : tensor<16x20xf32> -> tensor<20x16xf32>
    %total = graph.sub %sum, %term : tensor<20x16xf32>
    %next = graph.sin %h : tensor<16xf32>
    scan.next %next, %total : tensor<16xf32>, tensor<20x16xf32>
  }
  return %r#1 : tensor<20x16xf32>
}

// CHECK-LABEL: @unit_dimensions
// CHECK: scan.next
// CHECK: graph.contract {{.*}} -> tensor<20x16xf32>
func.func @unit_dimensions(%xs: tensor<5x20xf32>, %a: tensor<16xf32>) -> tensor<20x16xf32> {
  %start = graph.constant dense<0.0> : tensor<20x16xf32>
  %r:2 = scan.scan %t to 5 sequence(%x = %xs backward : tensor<5x20xf32>) state(%h = %a : tensor<16xf32>, %sum = %start : tensor<20x16xf32>) {
    %tall = graph.reshape %x to [20, 1] : tensor<20xf32> -> tensor<20x1xf32>
    %column = graph.broadcast %tall to [20, 16] dims [0, 1] : tensor<20x1xf32> -> tensor<20x16xf32>
    %row = graph.broadcast %h to [20, 16] dims [1] : tensor<16xf32> -> tensor<20x16xf32>
    %term = graph.mul %row, %column : tensor<20x16xf32>
    %total = graph.add %sum, %term : tensor<20x16xf32>
    %next = graph.sin %h : tensor<16xf32>
    scan.next %next, %total : tensor<16xf32>, tensor<20x16xf32>
  }
  return %r#1 : tensor<20x16xf32>
}

// CHECK-LABEL: @small
// CHECK-NOT: graph.contract
func.func @small(%xs: tensor<5x4xf32>, %a: tensor<16xf32>) -> tensor<4x16xf32> {
  %start = graph.constant dense<0.0> : tensor<4x16xf32>
  %r:2 = scan.scan %t to 5 sequence(%x = %xs backward : tensor<5x4xf32>) state(%h = %a : tensor<16xf32>, %sum = %start : tensor<4x16xf32>) {
    %column = graph.broadcast %x to [4, 16] dims [0] : tensor<4xf32> -> tensor<4x16xf32>
    %row = graph.broadcast %h to [4, 16] dims [1] : tensor<16xf32> -> tensor<4x16xf32>
    %term = graph.mul %row, %column : tensor<4x16xf32>
    %total = graph.add %sum, %term : tensor<4x16xf32>
    %next = graph.sin %h : tensor<16xf32>
    scan.next %next, %total : tensor<16xf32>, tensor<4x16xf32>
  }
  return %r#1 : tensor<4x16xf32>
}

// CHECK-LABEL: @alternates
// CHECK-NOT: graph.contract
func.func @alternates(%xs: tensor<5x20xf32>, %a: tensor<16xf32>) -> tensor<20x16xf32> {
  %start = graph.constant dense<0.0> : tensor<20x16xf32>
  %r:2 = scan.scan %t to 5 sequence(%x = %xs backward : tensor<5x20xf32>) state(%h = %a : tensor<16xf32>, %sum = %start : tensor<20x16xf32>) {
    %column = graph.broadcast %x to [20, 16] dims [0] : tensor<20xf32> -> tensor<20x16xf32>
    %row = graph.broadcast %h to [20, 16] dims [1] : tensor<16xf32> -> tensor<20x16xf32>
    %term = graph.mul %row, %column : tensor<20x16xf32>
    %total = graph.sub %term, %sum : tensor<20x16xf32>
    %next = graph.sin %h : tensor<16xf32>
    scan.next %next, %total : tensor<16xf32>, tensor<20x16xf32>
  }
  return %r#1 : tensor<20x16xf32>
}

// CHECK-LABEL: @negative_zero
// CHECK-NOT: graph.contract
func.func @negative_zero(%xs: tensor<5x20xf32>, %a: tensor<16xf32>) -> tensor<20x16xf32> {
  %start = graph.constant dense<-0.0> : tensor<20x16xf32>
  %r:2 = scan.scan %t to 5 sequence(%x = %xs backward : tensor<5x20xf32>) state(%h = %a : tensor<16xf32>, %sum = %start : tensor<20x16xf32>) {
    %column = graph.broadcast %x to [20, 16] dims [0] : tensor<20xf32> -> tensor<20x16xf32>
    %row = graph.broadcast %h to [20, 16] dims [1] : tensor<16xf32> -> tensor<20x16xf32>
    %term = graph.mul %row, %column : tensor<20x16xf32>
    %total = graph.add %sum, %term : tensor<20x16xf32>
    %next = graph.sin %h : tensor<16xf32>
    scan.next %next, %total : tensor<16xf32>, tensor<20x16xf32>
  }
  return %r#1 : tensor<20x16xf32>
}
