// RUN: terrace-opt %s --set-target=gpu=true --insert-checks --sort-by-keys --expand-algorithms --decompose --fuse --bufferize \
// RUN:   --expand-copies --dce -o %t.buffers
// RUN: FileCheck %s --check-prefixes=CHECK,WHOLE < %t.buffers
// RUN: terrace-opt %t.buffers --set-target=gpu=true --place-on-device --launch-indexing --dce | FileCheck %s --check-prefixes=CHECK,GRID

// Rows that fit a block take one launch, which also computes them.
// CHECK-LABEL: @rows
// WHOLE: structured.nest
// WHOLE: buffer.sort
// GRID-NOT: structured.nest
// GRID: kernel.launch %{{.*}} to 32, %{{.*}} to 128
// GRID: graph.neg
// GRID: kernel.shuffle
// GRID-NOT: kernel.launch
func.func @rows(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %y = graph.neg %x : tensor<64x512xf32>
  %s = graph.sort %y along 1 : tensor<64x512xf32> precedes(%a: f32, %b: f32) {
    %less = graph.compare lt, %a, %b : f32
    graph.yield %less : i1
  }
  return %s : tensor<64x512xf32>
}

// Nine tiles merge at once, with a thread for each item.
// CHECK-LABEL: @merged
// GRID: kernel.launch %{{.*}} to 9, %{{.*}} to 128
// GRID: kernel.launch %{{.*}} to 141, %{{.*}} to 64
// GRID-NOT: kernel.launch
func.func @merged(%x: tensor<9000xi32>) -> tensor<9000xi32> {
  %s = graph.sort %x along 0 : tensor<9000xi32> precedes(%a: i32, %b: i32) {
    %less = graph.compare lt, %a, %b : i32
    graph.yield %less : i1
  }
  return %s : tensor<9000xi32>
}

// A key of 16 bits has two digits.
// CHECK-LABEL: @digits
// GRID: kernel.atomic add
// GRID: kernel.ballot
// GRID: kernel.atomic add
// GRID: kernel.ballot
// GRID-NOT: kernel.launch
func.func @digits(%x: tensor<1000000xi16>) -> tensor<1000000xi16> {
  %s = graph.sort %x along 0 : tensor<1000000xi16> precedes(%a: i16, %b: i16) {
    %greater = graph.compare gt, %a, %b : i16
    graph.yield %greater : i1
  }
  return %s : tensor<1000000xi16>
}

// The host drives the levels of a bitonic sort.
// CHECK-LABEL: @any_comparator
// GRID: kernel.launch %{{.*}} to 9,
// GRID: scan.for %{{.*}} = 0 to 4
// GRID-NEXT: scan.for
// GRID: kernel.launch
func.func @any_comparator(%x: tensor<9000xf32>) -> tensor<9000xf32> {
  %s = graph.sort %x along 0 : tensor<9000xf32> precedes(%a: f32, %b: f32) {
    %follows = graph.compare ge, %a, %b : f32
    %less = graph.not %follows : i1
    graph.yield %less : i1
  }
  return %s : tensor<9000xf32>
}

// Only the minima of 512 groups, and the keys of the 16 best, are sorted.
// CHECK-LABEL: @first_few
// WHOLE: structured.nest (%{{.*}} < 64, %{{.*}} < 512, reduce %{{.*}} < 64)
// WHOLE: buffer.sort {{.*}} : memref<64x512xi64>
// WHOLE: buffer.sort {{.*}} : memref<64x1024xi64>
func.func @first_few(%x: tensor<64x32768xi32>) -> tensor<64x16xi64> {
  %p = graph.arg_sort %x first [16] : tensor<64x32768xi32>
  return %p : tensor<64x16xi64>
}

// A few elements, and the sort of one instance, stay in the kernel around them.
// CHECK-LABEL: @small
// CHECK-NOT: buffer.sort
// CHECK-NOT: kernel.launch
// CHECK: return
func.func @small(%x: tensor<30xi32>, %y: tensor<60xi32>) -> (tensor<30xi32>, tensor<60xi32>) {
  %s = graph.sort %x along 0 : tensor<30xi32> precedes(%a: i32, %b: i32) {
    %less = graph.compare lt, %a, %b : i32
    graph.yield %less : i1
  }
  %t = scan.for %i = 0 to 9 state(%own = %y : tensor<60xi32>) attributes {kernel.threads = 1} {
    %next = graph.sort %own along 0 : tensor<60xi32> precedes(%a: i32, %b: i32) {
      %less = graph.compare lt, %a, %b : i32
      graph.yield %less : i1
    }
    scan.yield %next : tensor<60xi32>
  }
  return %s, %t : tensor<30xi32>, tensor<60xi32>
}
