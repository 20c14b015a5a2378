// RUN: terrace-opt %s --assign-layouts | FileCheck %s
// RUN: %check-pass %s --assign-layouts

// The state is converted once on each side of the loop, and not twice in each step.
// CHECK-LABEL: @counted
// CHECK: graph.transpose %arg0
// CHECK: scan.for {{.*}} : tensor<9x8xf32>
// CHECK-NOT: graph.transpose
// CHECK: scan.yield
// CHECK: graph.transpose
// CHECK-NOT: graph.transpose
func.func @counted(%start: tensor<8x9xf32>, %step: tensor<9x8xf32>) -> tensor<8x9xf32> {
  %last = scan.for %i = 0 to 20 state(%x = %start : tensor<8x9xf32>) {
    %t = graph.transpose %x dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
    %flat = graph.reshape %t to [72] : tensor<9x8xf32> -> tensor<72xf32>
    %mirrored = graph.reverse %flat dims [0] : tensor<72xf32>
    %square = graph.reshape %mirrored to [9, 8] : tensor<72xf32> -> tensor<9x8xf32>
    %sum = graph.add %square, %step : tensor<9x8xf32>
    %next = graph.transpose %sum dims [1, 0] : tensor<9x8xf32> -> tensor<8x9xf32>
    scan.yield %next : tensor<8x9xf32>
  }
  return %last : tensor<8x9xf32>
}

// CHECK-LABEL: @conditional
// CHECK-NOT: graph.transpose
// CHECK: scan.while state({{.*}} : i32, {{.*}} = %arg0 : tensor<8x9xf32>)
// CHECK-NOT: graph.transpose
func.func @conditional(%start: tensor<8x9xf32>, %steps: i32) -> tensor<8x9xf32> {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %t = graph.transpose %start dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  %last:2 = scan.while state(%i = %zero : i32, %x = %t : tensor<9x8xf32>) {
    %go = graph.compare lt, %i, %steps : i32
    scan.yield %go : i1
  } do(%j, %y) {
    %k = graph.add %j, %one : i32
    %next = graph.reverse %y dims [0] : tensor<9x8xf32>
    scan.yield %k, %next : i32, tensor<9x8xf32>
  }
  %back = graph.transpose %last#1 dims [1, 0] : tensor<9x8xf32> -> tensor<8x9xf32>
  return %back : tensor<8x9xf32>
}

// CHECK-LABEL: @scan
// CHECK-NOT: graph.transpose
// CHECK: state({{.*}} = %arg0 : tensor<8x9xf32>)
// CHECK: graph.reduce {{.*}} over [0]
// CHECK-NOT: graph.transpose
func.func @scan(%start: tensor<8x9xf32>, %gains: tensor<6xf32>, %zero: f32) -> (tensor<8x9xf32>, tensor<6x9xf32>) {
  %t = graph.transpose %start dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  %last, %trace = scan.scan %i to 6 sequence(%gain = %gains : tensor<6xf32>) state(%x = %t : tensor<9x8xf32>)
      trace(tensor<6x9xf32>) {
    %all = graph.broadcast %gain to [9, 8] dims [] : tensor<f32> -> tensor<9x8xf32>
    %next = graph.mul %x, %all : tensor<9x8xf32>
    %sums = graph.reduce %next from %zero over [1] : tensor<9x8xf32> -> tensor<9xf32> combine graph.add
    scan.next %next : tensor<9x8xf32> emit %sums : tensor<9xf32>
  }
  %back = graph.transpose %last dims [1, 0] : tensor<9x8xf32> -> tensor<8x9xf32>
  return %back, %trace : tensor<8x9xf32>, tensor<6x9xf32>
}

// CHECK-LABEL: @branches
// CHECK-NOT: graph.transpose
// CHECK: scan.switch %arg1 -> tensor<8x9xf32>
// CHECK-NOT: graph.transpose
func.func @branches(%x: tensor<8x9xf32>, %which: index) -> tensor<8x9xf32> {
  %t = graph.transpose %x dims [1, 0] : tensor<8x9xf32> -> tensor<9x8xf32>
  %y = scan.switch %which -> tensor<9x8xf32> case {
    scan.yield %t : tensor<9x8xf32>
  } case {
    %negated = graph.neg %t : tensor<9x8xf32>
    scan.yield %negated : tensor<9x8xf32>
  } default {
    %mirrored = graph.reverse %t dims [1] : tensor<9x8xf32>
    scan.yield %mirrored : tensor<9x8xf32>
  }
  %back = graph.transpose %y dims [1, 0] : tensor<9x8xf32> -> tensor<8x9xf32>
  return %back : tensor<8x9xf32>
}
