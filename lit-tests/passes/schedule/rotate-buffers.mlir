// RUN: terrace-opt %s --fuse --bufferize --elide-copies --expand-copies --rotate-buffers=min-elements=8 | FileCheck %s
// RUN: %check-pass %s --fuse --bufferize --elide-copies --expand-copies --rotate-buffers=min-elements=8

// CHECK-LABEL: @one_state
// CHECK: buffer.alloc [2, 64]
// CHECK: scan.for {{.*}} state({{.*}} : index)
// CHECK: structured.nest
// CHECK-NOT: structured.nest
// CHECK: scan.yield
func.func @one_state(%x: tensor<9xi32>) -> tensor<9xi32> {
  %last = scan.for %t = 0 to 5 state(%a = %x : tensor<9xi32>) {
    %mirrored = graph.reverse %a dims [0] : tensor<9xi32>
    %next = graph.sub %a, %mirrored : tensor<9xi32>
    scan.yield %next : tensor<9xi32>
  }
  return %last : tensor<9xi32>
}

// CHECK-LABEL: @two_states
// CHECK: buffer.alloc [3, 64]
func.func @two_states(%x: tensor<9xi32>, %y: tensor<9xi32>) -> (tensor<9xi32>, tensor<9xi32>) {
  %last:2 = scan.for %t = 0 to 7 state(%before = %x : tensor<9xi32>, %now = %y : tensor<9xi32>) {
    %mirrored = graph.reverse %before dims [0] : tensor<9xi32>
    %next = graph.sub %now, %mirrored : tensor<9xi32>
    scan.yield %now, %next : tensor<9xi32>, tensor<9xi32>
  }
  return %last#0, %last#1 : tensor<9xi32>, tensor<9xi32>
}

// Both slots start with the ends, which no step writes.
// CHECK-LABEL: @interior
// CHECK: buffer.alloc [2, 64]
func.func @interior(%x: tensor<12xi32>) -> tensor<12xi32> {
  %last = scan.for %t = 0 to 5 state(%a = %x : tensor<12xi32>) {
    %left = graph.slice %a[0] sizes [10] strides [1] : tensor<12xi32> -> tensor<10xi32>
    %right = graph.slice %a[2] sizes [10] strides [1] : tensor<12xi32> -> tensor<10xi32>
    %sum = graph.add %left, %right : tensor<10xi32>
    %next = graph.update %a[1] strides [1] with %sum : tensor<10xi32> into tensor<12xi32>
    scan.yield %next : tensor<12xi32>
  }
  return %last : tensor<12xi32>
}

// The window moves, so the rest of the state is not the same in both slots.
// CHECK-LABEL: @moving_window
// CHECK-NOT: buffer.alloc [2, 64]
func.func @moving_window(%x: tensor<16xi32>) -> tensor<16xi32> {
  %last = scan.for %t = 0 to 5 state(%a = %x : tensor<16xi32>) {
    %left = graph.slice %a[0] sizes [10] strides [1] : tensor<16xi32> -> tensor<10xi32>
    %mirrored = graph.reverse %left dims [0] : tensor<10xi32>
    %next = graph.update %a[%t] strides [1] with %mirrored : tensor<10xi32> into tensor<16xi32>
    scan.yield %next : tensor<16xi32>
  }
  return %last : tensor<16xi32>
}

// CHECK-LABEL: @few_steps
// CHECK-NOT: buffer.alloc [2, 64]
func.func @few_steps(%x: tensor<9xi32>) -> tensor<9xi32> {
  %last = scan.for %t = 0 to 3 state(%a = %x : tensor<9xi32>) {
    %next = graph.reverse %a dims [0] : tensor<9xi32>
    scan.yield %next : tensor<9xi32>
  }
  return %last : tensor<9xi32>
}
