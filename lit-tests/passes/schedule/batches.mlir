// RUN: terrace-opt %s --mark-batched-loops | FileCheck %s --check-prefix MARK
// RUN: terrace-opt %s --pass-pipeline="set-target{vector-bytes=64},fuse,bufferize,elide-copies,expand-copies,transpose-batches" | FileCheck %s --check-prefix TRANSPOSE
// DEFINE: %{split} = mark-batched-loops,fuse,bufferize,elide-copies,expand-copies,transpose-batches,split-batches{min-work=0 instances=8}
// RUN: terrace-opt %s --pass-pipeline="%{split}" | FileCheck %s --check-prefix SPLIT
// RUN: %check-pass %s --pass-pipeline="set-target{vector-bytes=64},%{split}" --check-dynamic-size 19

// The last three instances are a group of their own.
// MARK-LABEL: @each_stops
// MARK: scan.while state({{.*}} : tensor<19xi32>, {{.*}} : tensor<19xi1>)
// MARK: instances_stop_alone
// SPLIT-LABEL: @each_stops
// SPLIT: scan.parallel {{.*}} to 3
// SPLIT: buffer.alloc [8]
// SPLIT: scan.while
// SPLIT: structured.nest (reduce {{.*}} < 8)
// SPLIT: buffer.alloc [3]
// SPLIT: scan.while
func.func @each_stops(%x: tensor<19xi32>) -> tensor<19xi32> {
  %no = arith.constant false
  %limit = graph.constant dense<20> : tensor<19xi32>
  %three = graph.constant dense<3> : tensor<19xi32>
  %last = scan.while state(%a = %x : tensor<19xi32>) {
    %on = graph.compare lt, %a, %limit : tensor<19xi32>
    %any = graph.reduce %on from %no over [0] : tensor<19xi1> -> tensor<i1> combine graph.or
    %goes = graph.extract %any[] : tensor<i1>
    scan.yield %goes : i1
  } do(%a) {
    %on = graph.compare lt, %a, %limit : tensor<19xi32>
    %more = graph.add %a, %three : tensor<19xi32>
    %next = graph.select %on, %more, %a : tensor<19xi32>
    scan.yield %next : tensor<19xi32>
  }
  return %last : tensor<19xi32>
}

// Here the instances that have reached the limit step on until all have.
// MARK-LABEL: @all_stop_together
// MARK-NOT: instances_stop_alone
// SPLIT-LABEL: @all_stop_together
// SPLIT-NOT: scan.parallel
func.func @all_stop_together(%x: tensor<19xi32>) -> tensor<19xi32> {
  %no = arith.constant false
  %limit = graph.constant dense<20> : tensor<19xi32>
  %three = graph.constant dense<3> : tensor<19xi32>
  %last = scan.while state(%a = %x : tensor<19xi32>) {
    %on = graph.compare lt, %a, %limit : tensor<19xi32>
    %any = graph.reduce %on from %no over [0] : tensor<19xi1> -> tensor<i1> combine graph.or
    %goes = graph.extract %any[] : tensor<i1>
    scan.yield %goes : i1
  } do(%a) {
    %next = graph.add %a, %three : tensor<19xi32>
    scan.yield %next : tensor<19xi32>
  }
  return %last : tensor<19xi32>
}

// TRANSPOSE-LABEL: @small_rows
// TRANSPOSE: buffer.alloc [3, %{{.*}}] : memref<3x?xi32>
// SPLIT-LABEL: @small_rows
// SPLIT: scan.parallel
// SPLIT: scan.for
func.func @small_rows(%x: tensor<?x3xi32>, %start: i32) -> tensor<?x3xi32> {
  %n = graph.dim %x, 0 : tensor<?x3xi32>
  %last = scan.for %t = 0 to 40 state(%a = %x : tensor<?x3xi32>) {
    %sums = graph.reduce %a from %start over [1] : tensor<?x3xi32> -> tensor<?xi32> combine graph.add
    %all = graph.broadcast %sums to [%n, 3] dims [0] : tensor<?xi32> -> tensor<?x3xi32>
    %next = graph.xor %a, %all : tensor<?x3xi32>
    scan.yield %next : tensor<?x3xi32>
  }
  return %last : tensor<?x3xi32>
}

// Its rows run together into whole vectors as they are.
// TRANSPOSE-LABEL: @elementwise
// TRANSPOSE-NOT: memref<3x64xi32>
// SPLIT-LABEL: @elementwise
func.func @elementwise(%x: tensor<64x3xi32>) -> tensor<64x3xi32> {
  %last = scan.for %t = 0 to 40 state(%a = %x : tensor<64x3xi32>) {
    %next = graph.mul %a, %x : tensor<64x3xi32>
    scan.yield %next : tensor<64x3xi32>
  }
  return %last : tensor<64x3xi32>
}

// Each instance sees the total of all.
// SPLIT-LABEL: @coupled
// SPLIT-NOT: scan.parallel
func.func @coupled(%x: tensor<32xi32>, %start: i32) -> tensor<32xi32> {
  %last = scan.for %t = 0 to 5 state(%a = %x : tensor<32xi32>) {
    %sum = graph.reduce %a from %start over [0] : tensor<32xi32> -> tensor<i32> combine graph.add
    %all = graph.broadcast %sum to [32] dims [] : tensor<i32> -> tensor<32xi32>
    %next = graph.xor %a, %all : tensor<32xi32>
    scan.yield %next : tensor<32xi32>
  }
  return %last : tensor<32xi32>
}

// The kernels need the weights' bytes in runs of four.
// TRANSPOSE-LABEL: @product_of_bytes
// TRANSPOSE-NOT: memref<4x32xi8>
// TRANSPOSE: return
func.func @product_of_bytes(%x: tensor<64x4xui8>, %w: tensor<32x4xi8>) -> tensor<64x32xi32> {
  %wide_x = graph.convert %x : tensor<64x4xui8> to tensor<64x4xi32>
  %wide_w = graph.convert %w : tensor<32x4xi8> to tensor<32x4xi32>
  %y = graph.contract %wide_x, %wide_w batch [] x [] over [1] x [1] : (tensor<64x4xi32>, tensor<32x4xi32>) -> tensor<64x32xi32>
  return %y : tensor<64x32xi32>
}
