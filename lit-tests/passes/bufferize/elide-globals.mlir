// RUN: terrace-opt %s --decompose --fuse --bufferize --elide-copies | FileCheck %s
// RUN: %check-pass %s --decompose --fuse --bufferize --elide-copies --check-failures=keep

buffer.global @g = dense<[1, 2, 3]> : tensor<3xi32>
buffer.global @h = dense<[4, 5, 6]> : tensor<3xi32>

// CHECK-LABEL: func.func @in_place
// CHECK-NEXT: %[[G:.*]] = buffer.get_global @g
// CHECK-NEXT: structured.nest
// CHECK: buffer.load %[[G]]
// CHECK: buffer.store {{.*}}, %[[G]]
// CHECK-NOT: buffer.copy
func.func @in_place(%x: tensor<3xi32>) {
  %old = buffer.read_global @g : tensor<3xi32>
  %sum = graph.add %old, %x : tensor<3xi32>
  buffer.write_global %sum, @g : tensor<3xi32>
  return
}

// CHECK-LABEL: func.func @old_value_returned
// CHECK: %[[G:.*]] = buffer.get_global @g
// CHECK: buffer.copy %[[G]],
// CHECK: buffer.store {{.*}}, %[[G]]
// CHECK-NOT: buffer.copy
func.func @old_value_returned(%x: tensor<3xi32>) -> tensor<3xi32> {
  %old = buffer.read_global @g : tensor<3xi32>
  %sum = graph.add %old, %x : tensor<3xi32>
  buffer.write_global %sum, @g : tensor<3xi32>
  return %old : tensor<3xi32>
}

// One of the two needs a temporary.
// CHECK-LABEL: func.func @swap
// CHECK-COUNT-3: buffer.copy
// CHECK: structured.nest
// CHECK-NOT: buffer.copy
func.func @swap() -> tensor<3xi32> {
  %a = buffer.read_global @g : tensor<3xi32>
  %b = buffer.read_global @h : tensor<3xi32>
  buffer.write_global %a, @h : tensor<3xi32>
  buffer.write_global %b, @g : tensor<3xi32>
  %c = buffer.read_global @g : tensor<3xi32>
  %d = buffer.read_global @h : tensor<3xi32>
  %difference = graph.sub %c, %d : tensor<3xi32>
  return %difference : tensor<3xi32>
}

// A call that fails must not have assigned it.
// CHECK-LABEL: func.func @checked_first
// CHECK: %[[G:.*]] = buffer.get_global @g
// CHECK: scan.assert
// CHECK: buffer.copy {{.*}}, %[[G]]
// CHECK-NOT: buffer.copy
func.func @checked_first(%x: tensor<3xi32>, %holds: i1) {
  %y = graph.neg %x : tensor<3xi32>
  scan.assert %holds, "it does not hold"
  buffer.write_global %y, @g : tensor<3xi32>
  return
}

// The same, when the last op that may fail is an allocation that the pass removes.
// CHECK-LABEL: func.func @checked_before_an_allocation
// CHECK: %[[G:.*]] = buffer.get_global @g
// CHECK: scan.assert
// CHECK: buffer.copy {{.*}}, %[[G]]
// CHECK-NOT: buffer.copy
func.func @checked_before_an_allocation(%x: tensor<3xi32>, %holds: i1, %n: index) -> memref<?xi32> {
  %y = graph.neg %x : tensor<3xi32>
  scan.assert %holds, "it does not hold"
  %result = buffer.alloc [%n] : memref<?xi32>
  %temporary = buffer.alloc [%n] : memref<?xi32>
  structured.nest (%i < %n) {
    %position = graph.convert %i : index to i32
    buffer.store %position, %temporary[%i] : memref<?xi32>
    graph.yield
  }
  buffer.copy %temporary, %result : memref<?xi32> to memref<?xi32>
  buffer.write_global %y, @g : tensor<3xi32>
  return %result : memref<?xi32>
}
