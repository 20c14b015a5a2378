// RUN: terrace-opt %s --dot | FileCheck %s
// RUN: terrace-opt %s --view-op-graph -o %t 2>&1 | FileCheck %s

// CHECK:      digraph {
// CHECK:        subgraph cluster_[[F:f0_op[0-9]+]] {
// CHECK-NEXT:     label="@\"say \\22&amp;lt;\\22\""
// CHECK:            [[M:f0_value[0-9]+]] [shape=ellipse, label="argument 0\nmemref<4x8xf32>\nlayout: strides [1, 4]\nplace: the host"]
// CHECK:            label="buffer.alloc\ndevice = unit\nsizes = [8]\nmemref<8xf32>\nlayout: row-major\nplace: the device"
// CHECK:            subgraph cluster_
// CHECK-NEXT:         label="scan.for"
// CHECK:              subgraph cluster_
// CHECK:                [[LOAD:f0_op[0-9]+]] [label="buffer.load\nindex = [?, 2]\nf32"]
// CHECK:        [[M]] -> [[LOAD]] [headlabel=0]
func.func @"say \22&lt;\22"(%m: memref<4x8xf32, strided<[1, 4], offset: ?>>) {
  %far = buffer.alloc [8] {device} : memref<8xf32>
  scan.for %i = 0 to 4 {
    %x = buffer.load %m[%i, 2] : memref<4x8xf32, strided<[1, 4], offset: ?>>
    scan.yield
  }
  return
}
