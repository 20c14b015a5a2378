// RUN: terrace-opt %s --set-target=gpu=true --insert-checks --decompose --fuse --bufferize --expand-copies --dce --place-on-device -o %t.placed
// RUN: terrace-opt %t.placed --launch-indexing --dce | FileCheck %s --check-prefixes=CHECK,LOOSE
// RUN: terrace-opt %t.placed --launch-indexing=reassociate=false --dce | FileCheck %s --check-prefixes=CHECK,STRICT

// Few bins are counted in shared memory first.
// CHECK-LABEL: @histogram(
// CHECK: kernel.shared : memref<256xi32>
// CHECK: kernel.atomic add
// CHECK: kernel.barrier
// CHECK: kernel.atomic add
// CHECK-NOT: kernel.launch
func.func @histogram(%x: tensor<256xi32>, %i: tensor<100000xi32>, %u: tensor<100000x1xi32>) -> tensor<256xi32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<256xi32>, tensor<100000xi32>, tensor<100000x1xi32>) -> tensor<256xi32>
      combine graph.add
  return %y : tensor<256xi32>
}

// Many are updated where they are.
// CHECK-LABEL: @sparse(
// CHECK-NOT: kernel.shared
// CHECK: kernel.atomic umin
// CHECK-NOT: kernel.launch
func.func @sparse(%x: tensor<90000xui64>, %i: tensor<5000xi32>, %u: tensor<5000x1xui64>) -> tensor<90000xui64> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<90000xui64>, tensor<5000xi32>, tensor<5000x1xui64>) -> tensor<90000xui64>
      combine graph.min
  return %y : tensor<90000xui64>
}

// The last entry of each row writes.
// CHECK-LABEL: @overwrite(
// CHECK-NOT: kernel.shuffle
// CHECK: kernel.atomic smax
func.func @overwrite(%x: tensor<9000xf32>, %i: tensor<5000xi32>, %u: tensor<5000x1xf32>) -> tensor<9000xf32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<9000xf32>, tensor<5000xi32>, tensor<5000x1xf32>) -> tensor<9000xf32>
      combine(%old: f32, %new: f32) { graph.yield %new : f32 }
  return %y : tensor<9000xf32>
}

// A sum of floats is made in fixed point, or else in order.
// CHECK-LABEL: @float_sum(
// LOOSE: kernel.atomic smax
// LOOSE: kernel.atomic add {{.*}}xi64>
// STRICT-NOT: kernel.atomic
// STRICT: kernel.shuffle
// STRICT-NOT: kernel.atomic
// STRICT: scan.while
func.func @float_sum(%x: tensor<9000xf32>, %i: tensor<5000xi32>, %u: tensor<5000x1xf32>) -> tensor<9000xf32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<9000xf32>, tensor<5000xi32>, tensor<5000x1xf32>) -> tensor<9000xf32>
      combine graph.add
  return %y : tensor<9000xf32>
}

// Wide rows are sorted, and cut into chunks if they may be regrouped.
// CHECK-LABEL: @rows(
// CHECK-NOT: kernel.atomic
// CHECK: kernel.shuffle
// LOOSE: buffer.alloc [125, 64] {device}
// STRICT-NOT: buffer.alloc [125, 64]
// CHECK: scan.while
func.func @rows(%x: tensor<90x64xf32>, %i: tensor<1000xi32>, %u: tensor<1000x1x64xf32>) -> tensor<90x64xf32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<90x64xf32>, tensor<1000xi32>, tensor<1000x1x64xf32>) -> tensor<90x64xf32>
      combine graph.add
  return %y : tensor<90x64xf32>
}

// A combiner that is not associative takes its updates in order.
// CHECK-LABEL: @ordered(
// CHECK-NOT: kernel.atomic
// CHECK: kernel.shuffle
// CHECK-NOT: xindex>
// CHECK: scan.while
func.func @ordered(%x: tensor<90xi32>, %i: tensor<1000xi32>, %u: tensor<1000x1xi32>) -> tensor<90xi32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<90xi32>, tensor<1000xi32>, tensor<1000x1xi32>) -> tensor<90xi32>
      combine graph.sub
  return %y : tensor<90xi32>
}

// A few updates stay in the kernel around them.
// CHECK-LABEL: @few(
// CHECK-NOT: kernel.launch
// CHECK: scan.for %{{.*}} = 0 to 30
// CHECK-NOT: kernel.launch
func.func @few(%x: tensor<90xf32>, %i: tensor<30xi32>, %u: tensor<30x1xf32>) -> tensor<90xf32> {
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<90xf32>, tensor<30xi32>, tensor<30x1xf32>) -> tensor<90xf32>
      combine graph.add
  return %y : tensor<90xf32>
}

// Each position has its own row. The launch also computes the positions.
// CHECK-LABEL: @own_rows
// CHECK-NOT: structured.nest
// CHECK: kernel.launch %{{.*}} to 64, %{{.*}} to 64
// CHECK-NOT: kernel.launch
func.func @own_rows(%x: tensor<4096x9xf32> {terrace.donated}, %i: tensor<4096xi32>, %u: tensor<4096x1x1xf32>) -> tensor<4096x9xf32> {
  %rows = graph.iota [4096] along 0 : tensor<4096xi32>
  %y = graph.scatter %x at %rows, %i axes [0, 1] with %u
      : (tensor<4096x9xf32>, tensor<4096xi32>, tensor<4096xi32>, tensor<4096x1x1xf32>) -> tensor<4096x9xf32> combine graph.add
  return %y : tensor<4096x9xf32>
}

// Updates that are computed from the target must be stored before it changes.
// CHECK-LABEL: @reads_target
// CHECK: structured.nest (%{{.*}} < 4096, %{{.*}} < 1)
// CHECK: graph.neg
// CHECK: kernel.launch
// CHECK-NOT: graph.neg
func.func @reads_target(%x: tensor<4096xi32> {terrace.donated}, %i: tensor<4096xi32>) -> tensor<4096xi32> {
  %column = graph.reshape %x to [4096, 1] : tensor<4096xi32> -> tensor<4096x1xi32>
  %u = graph.neg %column : tensor<4096x1xi32>
  %y = graph.scatter %x at %i axes [0] with %u : (tensor<4096xi32>, tensor<4096xi32>, tensor<4096x1xi32>) -> tensor<4096xi32>
      combine graph.add
  return %y : tensor<4096xi32>
}
