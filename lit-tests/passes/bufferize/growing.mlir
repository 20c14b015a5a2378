// RUN: terrace-opt %s --bufferize | FileCheck %s
// RUN: %check-pass %s --bufferize
// RUN: %check-pass %s --bufferize=always-copy=true
// RUN: terrace run %s --entry appends --input 1 | FileCheck %s --check-prefix=APPENDS
// RUN: terrace run %s --entry swaps --input '[1]' --input '[2, 3]' | FileCheck %s --check-prefix=SWAPS

// The loop carries the buffer of a state that grows, and updates it in place.
// CHECK-LABEL: @appends
// CHECK: scan.while state({{.*}} : memref<?xi32>)
// CHECK-NOT: buffer.copy
// CHECK: buffer.store
// CHECK-NOT: buffer.copy
// CHECK: buffer.resize
// CHECK-NEXT: scan.yield
// APPENDS: [1, 1, 1]
func.func @appends(%x: i32) -> tensor<?xi32> {
  %one = graph.constant 1 : index
  %four = graph.constant 4 : index
  %empty = structured.empty [%one] : tensor<?xi32>
  %all = scan.while state(%t = %empty : tensor<?xi32>) {
    %n = graph.dim %t, 0 : tensor<?xi32>
    %more = graph.compare lt, %n, %four : index
    scan.yield %more : i1
  } do(%t) {
    %n = graph.dim %t, 0 : tensor<?xi32>
    %filled = graph.insert %t[%n - 1] with %x : tensor<?xi32>
    %rows = graph.add %n, %one : index
    %longer = structured.resize %filled to %rows : tensor<?xi32>
    scan.yield %longer : tensor<?xi32>
  }
  %three = graph.constant 3 : index
  %r = structured.resize %all to %three : tensor<?xi32>
  return %r : tensor<?xi32>
}

// Each state goes on from the other's buffer, so both are copied before either is resized.
// CHECK-LABEL: @swaps
// CHECK: scan.while
// CHECK-COUNT-2: buffer.copy
// CHECK-NEXT: buffer.resize
// CHECK-NEXT: buffer.resize
// SWAPS: [2, 3]
// SWAPS-NEXT: [1]
func.func @swaps(%u: tensor<?xi32>, %v: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %zero = graph.constant 0 : index
  %one = graph.constant 1 : index
  %three = graph.constant 3 : index
  %r:3 = scan.while state(%i = %zero : index, %a = %u : tensor<?xi32>, %b = %v : tensor<?xi32>) {
    %more = graph.compare lt, %i, %three : index
    scan.yield %more : i1
  } do(%i, %a, %b) {
    %j = graph.add %i, %one : index
    %m = graph.dim %a, 0 : tensor<?xi32>
    %n = graph.dim %b, 0 : tensor<?xi32>
    %c = structured.resize %b to %n : tensor<?xi32>
    %d = structured.resize %a to %m : tensor<?xi32>
    scan.yield %j, %c, %d : index, tensor<?xi32>, tensor<?xi32>
  }
  return %r#1, %r#2 : tensor<?xi32>, tensor<?xi32>
}
