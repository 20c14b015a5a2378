// RUN: terrace-opt %s --decompose --fuse --bufferize --elide-copies | FileCheck %s
// RUN: %check-pass %s --decompose --fuse --bufferize --elide-copies

// CHECK-LABEL: @state_in_place
// CHECK: scan.for
// CHECK: buffer.load [[STATE:%[0-9]+]]
// CHECK: buffer.store {{.*}}, [[STATE]][
// CHECK-NOT: buffer.copy
// CHECK: return
func.func @state_in_place(%start: tensor<9xf32>) -> tensor<9xf32> {
  %last = scan.for %i = 0 to 3 state(%x = %start : tensor<9xf32>) {
    %next = graph.mul %x, %x : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}

// CHECK-LABEL: @state_read_elsewhere
// CHECK: scan.for
// CHECK: buffer.copy
func.func @state_read_elsewhere(%start: tensor<9xf32>) -> tensor<9xf32> {
  %last = scan.for %i = 0 to 3 state(%x = %start : tensor<9xf32>) {
    %mirrored = graph.reverse %x dims [0] : tensor<9xf32>
    %next = graph.sub %x, %mirrored : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}

// The second state needs the old value of the first, so only it can be written in place.
// CHECK-LABEL: @old_state_needed
// CHECK: scan.for
// CHECK: buffer.copy
// CHECK-NOT: buffer.copy
// CHECK: return
func.func @old_state_needed(%a: tensor<9xf32>, %b: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %r:2 = scan.for %i = 0 to 3 state(%x = %a : tensor<9xf32>, %y = %b : tensor<9xf32>) {
    %x1 = graph.neg %x : tensor<9xf32>
    %y1 = graph.add %y, %x : tensor<9xf32>
    scan.yield %x1, %y1 : tensor<9xf32>, tensor<9xf32>
  }
  return %r#0, %r#1 : tensor<9xf32>, tensor<9xf32>
}

// CHECK-LABEL: @pieces_in_place
// CHECK: buffer.alloc [3, 9]
// CHECK-NOT: buffer.alloc
// CHECK-NOT: buffer.copy
// CHECK: return
func.func @pieces_in_place(%a: tensor<3x4xf32>, %b: tensor<3x5xf32>) -> tensor<3x9xf32> {
  %x = graph.neg %a : tensor<3x4xf32>
  %y = graph.abs %b : tensor<3x5xf32>
  %joined = graph.concatenate %x, %y along 1 : (tensor<3x4xf32>, tensor<3x5xf32>) -> tensor<3x9xf32>
  return %joined : tensor<3x9xf32>
}

// The assertion may be what keeps the window inside, so nothing is written there before it.
// CHECK-LABEL: @guarded
// CHECK: scan.assert
// CHECK: buffer.copy
func.func @guarded(%a: tensor<4xf32>, %fill: f32, %at: index) -> tensor<99xf32> {
  %whole = graph.broadcast %fill to [99] dims [] : f32 -> tensor<99xf32>
  %x = graph.neg %a : tensor<4xf32>
  %last = arith.constant 95 : index
  %fits = graph.compare le, %at, %last : index
  scan.assert %fits, "index out of range"
  %y = graph.update %whole[%at] strides [1] with %x : tensor<4xf32> into tensor<99xf32>
  return %y : tensor<99xf32>
}
