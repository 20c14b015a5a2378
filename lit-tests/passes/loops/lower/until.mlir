// RUN: terrace-opt %s --lower-scans | FileCheck %s
// RUN: %check-pass %s --lower-scans

// With a small bound, traces are cut to the steps taken. Otherwise they grow.

// CHECK-LABEL: @stops_early
// CHECK: structured.empty [20]
// CHECK: scan.while
// CHECK-COUNT-2: graph.slice
func.func @stops_early(%a: tensor<f32>) -> (tensor<f32>, tensor<?xf32>, tensor<?xf32>) {
  %half = graph.constant dense<0.5> : tensor<f32>
  %small = graph.constant 0.01 : f32
  %r:3 = scan.scan %t to 20 state(%s = %a : tensor<f32>) trace(tensor<?xf32>, backward tensor<?xf32>) {
    %y = graph.mul %s, %half : tensor<f32>
    %value = graph.extract %y[] : tensor<f32>
    %size = graph.abs %value : f32
    %done = graph.compare lt, %size, %small : f32
    scan.next %y : tensor<f32> emit %y, %s : tensor<f32>, tensor<f32> until %done
  }
  return %r#0, %r#1, %r#2 : tensor<f32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @reaches_bound
// CHECK: structured.empty [2]
// CHECK: scan.while
func.func @reaches_bound(%a: tensor<f32>) -> (tensor<f32>, tensor<?xf32>, tensor<?xf32>) {
  %half = graph.constant dense<0.5> : tensor<f32>
  %small = graph.constant 0.01 : f32
  %r:3 = scan.scan %t to 2 state(%s = %a : tensor<f32>) trace(tensor<?xf32>, backward tensor<?xf32>) {
    %y = graph.mul %s, %half : tensor<f32>
    %value = graph.extract %y[] : tensor<f32>
    %size = graph.abs %value : f32
    %done = graph.compare lt, %size, %small : f32
    scan.next %y : tensor<f32> emit %y, %s : tensor<f32>, tensor<f32> until %done
  }
  return %r#0, %r#1, %r#2 : tensor<f32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @unbounded
// CHECK-COUNT-2: structured.empty [%
// CHECK-COUNT-2: scan.while
// CHECK-COUNT-2: structured.resize
// CHECK: graph.reverse
func.func @unbounded(%a: tensor<f32>) -> (tensor<f32>, tensor<?xf32>, tensor<?xf32>) {
  %half = graph.constant dense<0.5> : tensor<f32>
  %small = graph.constant 0.01 : f32
  %r:3 = scan.scan %t state(%s = %a : tensor<f32>) trace(tensor<?xf32>, backward tensor<?xf32>) {
    %y = graph.mul %s, %half : tensor<f32>
    %value = graph.extract %y[] : tensor<f32>
    %size = graph.abs %value : f32
    %done = graph.compare lt, %size, %small : f32
    scan.next %y : tensor<f32> emit %y, %s : tensor<f32>, tensor<f32> until %done
  }
  return %r#0, %r#1, %r#2 : tensor<f32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @vast_bound
// CHECK-COUNT-2: structured.empty [%
// CHECK-COUNT-2: scan.while
// CHECK-COUNT-2: structured.resize
func.func @vast_bound(%a: tensor<f32>) -> (tensor<f32>, tensor<?xf32>, tensor<?xf32>) {
  %half = graph.constant dense<0.5> : tensor<f32>
  %small = graph.constant 0.01 : f32
  %r:3 = scan.scan %t to 1000000000000 state(%s = %a : tensor<f32>) trace(tensor<?xf32>, backward tensor<?xf32>) {
    %y = graph.mul %s, %half : tensor<f32>
    %value = graph.extract %y[] : tensor<f32>
    %size = graph.abs %value : f32
    %done = graph.compare lt, %size, %small : f32
    scan.next %y : tensor<f32> emit %y, %s : tensor<f32>, tensor<f32> until %done
  }
  return %r#0, %r#1, %r#2 : tensor<f32>, tensor<?xf32>, tensor<?xf32>
}
