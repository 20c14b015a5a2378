// RUN: terrace-opt %s --decompose --fuse --bufferize --elide-copies --reuse-buffers | FileCheck %s
// RUN: %check-pass %s --decompose --fuse --bufferize --elide-copies --reuse-buffers

// CHECK-LABEL: @updated
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: buffer.store {{.*}}, %arg0[2]
// CHECK-NEXT: return %arg0
func.func @updated(%x: tensor<9xf32> {terrace.donated}, %v: f32) -> tensor<9xf32> {
  %y = graph.insert %x[2] with %v : tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: @not_donated
// CHECK: buffer.alloc
// CHECK: buffer.copy %arg0
// CHECK-NOT: buffer.{{copy|alloc}}
func.func @not_donated(%x: tensor<9xf32> {terrace.donated = false}, %v: f32) -> tensor<9xf32> {
  %y = graph.insert %x[2] with %v : tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: @still_needed
// CHECK: %[[COPY:.*]] = buffer.alloc
// CHECK: buffer.copy %arg0, %[[COPY]]
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: return %[[COPY]], %arg0
func.func @still_needed(%x: tensor<9xf32> {terrace.donated}, %v: f32) -> (tensor<9xf32>, tensor<9xf32>) {
  %y = graph.insert %x[2] with %v : tensor<9xf32>
  return %y, %x : tensor<9xf32>, tensor<9xf32>
}

// CHECK-LABEL: @returned_twice
// CHECK: %[[COPY:.*]] = buffer.alloc
// CHECK: buffer.copy %arg0, %[[COPY]]
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: return %arg0, %[[COPY]]
func.func @returned_twice(%x: tensor<9xf32> {terrace.donated}) -> (tensor<9xf32>, tensor<9xf32>) {
  return %x, %x : tensor<9xf32>, tensor<9xf32>
}

// CHECK-LABEL: @loop_state
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: scan.for
// CHECK: buffer.store {{.*}}, %arg0[
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: return %arg0
func.func @loop_state(%start: tensor<9xf32> {jax.buffer_donor = true}) -> tensor<9xf32> {
  %last = scan.for %i = 0 to 3 state(%x = %start : tensor<9xf32>) {
    %next = graph.mul %x, %x : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  return %last : tensor<9xf32>
}

// CHECK-LABEL: @elementwise
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: buffer.store {{.*}}, %arg0[
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: return %arg0
func.func @elementwise(%x: tensor<?xf32> {tf.aliasing_output = 0 : i32}) -> tensor<?xf32> {
  %y = graph.neg %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @read_elsewhere
// CHECK: %[[NEW:.*]] = buffer.alloc
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: return %[[NEW]]
func.func @read_elsewhere(%x: tensor<9xf32> {terrace.donated}) -> tensor<9xf32> {
  %y = graph.reverse %x dims [0] : tensor<9xf32>
  return %y : tensor<9xf32>
}

// Both are dynamic, but nothing says that their sizes are equal.
// CHECK-LABEL: @other_size
// CHECK: %[[NEW:.*]] = buffer.alloc
// CHECK-NOT: buffer.{{copy|alloc}}
// CHECK: return %[[NEW]]
func.func @other_size(%spare: tensor<?xf32> {terrace.donated}, %x: tensor<?xf32>) -> tensor<?xf32> {
  %y = graph.neg %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
