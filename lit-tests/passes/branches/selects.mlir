// RUN: terrace-opt %s --branches-to-selects | FileCheck %s
// RUN: %check-pass %s --branches-to-selects

// CHECK-LABEL: @cheap
// CHECK-NEXT: graph.neg
// CHECK-NEXT: graph.select
// CHECK-NEXT: graph.broadcast
// CHECK-NEXT: graph.select
// CHECK-NEXT: return
func.func @cheap(%c: i1, %x: f32, %u: tensor<2xi8>, %v: tensor<2xi8>) -> (f32, tensor<2xi8>) {
  %r:2 = scan.if %c -> (f32, tensor<2xi8>) {
    %n = graph.neg %x : f32
    scan.yield %n, %u : f32, tensor<2xi8>
  } else {
    scan.yield %x, %v : f32, tensor<2xi8>
  }
  return %r#0, %r#1 : f32, tensor<2xi8>
}

// CHECK-LABEL: @nested_switch
// CHECK-NOT: scan.
// CHECK-COUNT-3: graph.select
// CHECK-NEXT: return
func.func @nested_switch(%k: index, %c: i1, %x: f32, %y: f32, %z: f32) -> f32 {
  %r = scan.switch %k -> f32 case {
    %a = scan.if %c -> f32 { scan.yield %x : f32 } else { scan.yield %y : f32 }
    scan.yield %a : f32
  } case {
    scan.yield %y : f32
  } default {
    scan.yield %z : f32
  }
  return %r : f32
}

// CHECK-LABEL: @costly
// CHECK-NEXT: scan.if
func.func @costly(%c: i1, %x: f32) -> f32 {
  %r = scan.if %c -> f32 {
    %s = graph.sin %x : f32
    scan.yield %s : f32
  } else {
    scan.yield %x : f32
  }
  return %r : f32
}

// CHECK-LABEL: @large
// CHECK-NEXT: scan.if
func.func @large(%c: i1, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %r = scan.if %c -> tensor<8xf32> { scan.yield %x : tensor<8xf32> } else { scan.yield %y : tensor<8xf32> }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @may_fail
// CHECK-NEXT: scan.if
func.func @may_fail(%c: i1, %i: index, %t: tensor<4xf32>, %x: f32) -> f32 {
  %r = scan.if %c -> f32 {
    %element = graph.extract %t[%i] : tensor<4xf32>
    scan.yield %element : f32
  } else {
    scan.yield %x : f32
  }
  return %r : f32
}

// CHECK-LABEL: @effect
// CHECK-NEXT: scan.if
func.func @effect(%c: i1, %x: f32, %cell: memref<f32>) {
  scan.if %c {
    buffer.store %x, %cell[] : memref<f32>
    scan.yield
  }
  return
}
