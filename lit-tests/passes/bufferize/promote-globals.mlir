// RUN: terrace-opt %s --promote-globals | FileCheck %s
// RUN: %check-pass %s --promote-globals

buffer.global @g = dense<[1, 2]> : tensor<2xi32>

// CHECK-LABEL: func.func @straight
// CHECK-NEXT: %[[START:.*]] = buffer.read_global @g
// CHECK-NEXT: %[[SUM:.*]] = graph.add %[[START]], %arg0
// CHECK-NEXT: %[[END:.*]] = graph.neg %[[SUM]]
// CHECK-NEXT: buffer.write_global %[[END]], @g
// CHECK-NEXT: return %[[START]], %[[END]]
func.func @straight(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %old = buffer.read_global @g : tensor<2xi32>
  %sum = graph.add %old, %x : tensor<2xi32>
  buffer.write_global %sum, @g : tensor<2xi32>
  %again = buffer.read_global @g : tensor<2xi32>
  %negated = graph.neg %again : tensor<2xi32>
  buffer.write_global %negated, @g : tensor<2xi32>
  %new = buffer.read_global @g : tensor<2xi32>
  return %old, %new : tensor<2xi32>, tensor<2xi32>
}

// CHECK-LABEL: func.func @never_read
// CHECK-NEXT: buffer.write_global %arg0
// CHECK-NOT: buffer.{{read|write}}_global
func.func @never_read(%x: tensor<2xi32>) {
  buffer.write_global %x, @g : tensor<2xi32>
  return
}

// CHECK-LABEL: func.func @branch_in_a_loop
// CHECK: %[[START:.*]] = buffer.read_global @g
// CHECK: %[[END:.*]] = scan.for {{.*}} state(%[[OLD:.*]] = %[[START]] :
// CHECK: scan.if {{.*}} -> tensor<2xi32>
// CHECK: } else {
// CHECK-NEXT: scan.yield %[[OLD]]
// CHECK: buffer.write_global %[[END]]
// CHECK-NOT: buffer.{{read|write}}_global
func.func @branch_in_a_loop(%from: index) -> tensor<2xi32> {
  scan.for %i = 0 to 5 {
    %is_late = graph.compare ge, %i, %from : index
    scan.if %is_late {
      %old = buffer.read_global @g : tensor<2xi32>
      %twice = graph.add %old, %old : tensor<2xi32>
      buffer.write_global %twice, @g : tensor<2xi32>
      scan.yield
    }
    scan.yield
  }
  %new = buffer.read_global @g : tensor<2xi32>
  return %new : tensor<2xi32>
}

// CHECK-LABEL: func.func @read_by_a_test
// CHECK: buffer.read_global
// CHECK: scan.while state(
// CHECK: buffer.write_global
// CHECK-NOT: buffer.{{read|write}}_global
func.func @read_by_a_test() -> tensor<2xi32> {
  %limit = graph.constant 50 : i32
  scan.while {
    %now = buffer.read_global @g : tensor<2xi32>
    %first = graph.extract %now[0] : tensor<2xi32>
    %go = graph.compare lt, %first, %limit : i32
    scan.yield %go : i1
  } do {
    %old = buffer.read_global @g : tensor<2xi32>
    %twice = graph.add %old, %old : tensor<2xi32>
    buffer.write_global %twice, @g : tensor<2xi32>
    scan.yield
  }
  %new = buffer.read_global @g : tensor<2xi32>
  return %new : tensor<2xi32>
}

// CHECK-LABEL: func.func @scan
// CHECK: %[[START:.*]] = buffer.read_global
// CHECK: state({{.*}} = %[[START]] : tensor<2xi32>)
// CHECK: buffer.write_global
// CHECK-NOT: buffer.{{read|write}}_global
func.func @scan(%xs: tensor<4x2xi32>) -> (tensor<4x2xi32>, tensor<2xi32>) {
  %trace = scan.scan %t to 4 sequence(%x = %xs : tensor<4x2xi32>) trace(tensor<4x2xi32>) {
    %old = buffer.read_global @g : tensor<2xi32>
    %sum = graph.add %old, %x : tensor<2xi32>
    buffer.write_global %sum, @g : tensor<2xi32>
    scan.next emit %old : tensor<2xi32>
  }
  %new = buffer.read_global @g : tensor<2xi32>
  return %trace, %new : tensor<4x2xi32>, tensor<2xi32>
}

// CHECK-LABEL: func.func @seen_by_a_callee
// CHECK-NEXT: buffer.write_global
// CHECK-NEXT: call
// CHECK-NEXT: buffer.read_global
// CHECK-NOT: buffer.{{read|write}}_global
func.func @seen_by_a_callee(%x: tensor<2xi32>) -> tensor<2xi32> {
  buffer.write_global %x, @g : tensor<2xi32>
  %ignored:2 = call @straight(%x) : (tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>)
  %new = buffer.read_global @g : tensor<2xi32>
  return %new : tensor<2xi32>
}

// CHECK-LABEL: func.func @seen_through_its_storage
// CHECK: buffer.write_global
// CHECK-NEXT: buffer.load
// CHECK-NOT: buffer.{{read|write}}_global
func.func @seen_through_its_storage(%x: tensor<2xi32>) -> i32 {
  %storage = buffer.get_global @g : memref<2xi32>
  buffer.write_global %x, @g : tensor<2xi32>
  %first = buffer.load %storage[0] : memref<2xi32>
  return %first : i32
}

// CHECK-LABEL: func.func @assigned_by_a_test
// CHECK-NEXT: graph.constant
// CHECK-NEXT: scan.while
// CHECK-NEXT: buffer.write_global
// CHECK-NOT: buffer.{{read|write}}_global
func.func @assigned_by_a_test(%x: tensor<2xi32>) {
  %no = graph.constant false
  scan.while {
    buffer.write_global %x, @g : tensor<2xi32>
    scan.yield %no : i1
  } do {
    scan.yield
  }
  return
}
