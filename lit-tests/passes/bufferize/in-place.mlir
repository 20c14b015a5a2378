// RUN: terrace-opt %s --bufferize | FileCheck %s
// RUN: terrace-opt %s --bufferize=always-copy=true | FileCheck %s --check-prefix=ALWAYS
// RUN: %check-pass %s --bufferize
// RUN: %check-pass %s --bufferize=always-copy=true

// CHECK-LABEL: @trace(%arg0: memref<f32>) -> memref<9xf32>
// CHECK: buffer.alloc
// CHECK-NOT: buffer.copy
// CHECK: return
// ALWAYS-LABEL: @trace
// ALWAYS: scan.for
// ALWAYS: buffer.copy
func.func @trace(%x: f32) -> tensor<9xf32> {
  %empty = structured.empty [9] : tensor<9xf32>
  %full = scan.for %i = 0 to 9 state(%t = %empty : tensor<9xf32>) {
    %next = graph.insert %t[%i] with %x : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  return %full : tensor<9xf32>
}

// The argument is copied once. The branch then updates that copy where it lies.
// CHECK-LABEL: @conditional_update
// CHECK: buffer.copy %arg0
// CHECK-NOT: buffer.copy
// CHECK: return
func.func @conditional_update(%start: tensor<9xf32>, %x: f32) -> tensor<9xf32> {
  %last = scan.for %i = 0 to 9 state(%t = %start : tensor<9xf32>) {
    %old = graph.extract %t[%i] : tensor<9xf32>
    %less = graph.compare lt, %old, %x : f32
    %next = scan.if %less -> tensor<9xf32> {
      %raised = graph.insert %t[%i] with %x : tensor<9xf32>
      scan.yield %raised : tensor<9xf32>
    } else {
      scan.yield %t : tensor<9xf32>
    }
    scan.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}

// CHECK-LABEL: @view_read_later
// CHECK: buffer.subview
// CHECK: buffer.copy
// CHECK: buffer.store
// CHECK: buffer.load
func.func @view_read_later(%x: f32, %y: f32) -> (tensor<2xf32>, f32) {
  %t = graph.from_elements %x, %x : tensor<2xf32>
  %tail = graph.slice %t[1] sizes [1] strides [1] : tensor<2xf32> -> tensor<1xf32>
  %u = graph.insert %t[1] with %y : tensor<2xf32>
  %old = graph.extract %tail[0] : tensor<1xf32>
  return %u, %old : tensor<2xf32>, f32
}

// CHECK-LABEL: @needed_by_next_step
// CHECK: scan.for
// CHECK: buffer.copy
// CHECK: buffer.store
func.func @needed_by_next_step(%x: f32, %y: f32) -> f32 {
  %t = graph.from_elements %x, %x : tensor<2xf32>
  %sum = scan.for %i = 0 to 2 state(%s = %x : f32) {
    %u = graph.insert %t[%i] with %y : tensor<2xf32>
    %first = graph.extract %u[0] : tensor<2xf32>
    %next = graph.add %s, %first : f32
    scan.yield %next : f32
  }
  return %sum : f32
}

// CHECK-LABEL: @updated_in_test
// CHECK: scan.while
// CHECK: buffer.copy
// CHECK: buffer.store
// CHECK: } do
func.func @updated_in_test(%x: f32, %y: f32) -> tensor<2xf32> {
  %t = graph.from_elements %x, %x : tensor<2xf32>
  %last = scan.while state(%s = %t : tensor<2xf32>) {
    %u = graph.insert %s[0] with %y : tensor<2xf32>
    %first = graph.extract %u[0] : tensor<2xf32>
    %never = graph.compare lt, %first, %y : f32
    scan.yield %never : i1
  } do {
    scan.yield %t : tensor<2xf32>
  }
  return %last : tensor<2xf32>
}

// That the test reads the state does not keep the body from updating it where it lies.
// CHECK-LABEL: @updated_in_while
// CHECK: scan.while
// CHECK-NOT: buffer.copy
// CHECK: return
func.func @updated_in_while(%start: tensor<9xf32>) -> tensor<9xf32> {
  %one = graph.constant 1.0 : f32
  %limit = graph.constant 5.0 : f32
  %last = scan.while state(%s = %start : tensor<9xf32>) {
    %first = graph.extract %s[0] : tensor<9xf32>
    %less = graph.compare lt, %first, %limit : f32
    scan.yield %less : i1
  } do(%t) {
    %old = graph.extract %t[0] : tensor<9xf32>
    %new = graph.add %old, %one : f32
    %next = graph.insert %t[0] with %new : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}

// A branch gives its result in the buffer that one region passes on. Only the other region copies.
// CHECK-LABEL: @seldom_replaced
// CHECK: scan.if
// CHECK-NEXT: buffer.copy %arg0
// CHECK-NOT: buffer.copy
// CHECK: return
func.func @seldom_replaced(%start: tensor<?xf32>, %c: i1) -> tensor<?xf32> {
  %last = scan.for %i = 0 to 9 state(%t = %start : tensor<?xf32>) {
    %next = scan.if %c -> tensor<?xf32> {
      scan.yield %start : tensor<?xf32>
    } else {
      scan.yield %t : tensor<?xf32>
    }
    scan.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
