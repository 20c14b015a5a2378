// RUN: terrace-opt %s --insert-checks | FileCheck %s
// RUN: %check-pass %s --insert-checks --check-failures=keep

// The same two sizes are compared once.
// CHECK-LABEL: func.func @elementwise
// CHECK: %[[SAME:.*]] = graph.compare eq
// CHECK-NEXT: scan.assert %[[SAME]], "the operands' shapes differ"
// CHECK-NEXT: graph.add
// CHECK-NEXT: graph.mul
// CHECK-NEXT: return
func.func @elementwise(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %sum = graph.add %x, %y : tensor<?xf32>
  %product = graph.mul %y, %sum : tensor<?xf32>
  return %product : tensor<?xf32>
}

// A check in one branch says nothing after it.
// CHECK-LABEL: func.func @in_a_branch
// CHECK: scan.assert
// CHECK: scan.yield
// CHECK: scan.assert
func.func @in_a_branch(%which: i1, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  scan.if %which {
    %sum = graph.add %x, %y : tensor<?xf32>
    scan.yield
  }
  %product = graph.mul %x, %y : tensor<?xf32>
  return %product : tensor<?xf32>
}

// CHECK-LABEL: func.func @broadcast
// CHECK: scan.assert %{{.*}}, "cannot broadcast
// CHECK: scan.assert %{{.*}}, "the shape has a negative size"
// CHECK: scan.assert %{{.*}}, "the shape has too many elements"
// CHECK-NEXT: graph.broadcast
func.func @broadcast(%x: tensor<?xf32>, %n: index) -> tensor<?x5xf32> {
  %rows = graph.broadcast %x to [%n, 5] dims [1] : tensor<?xf32> -> tensor<?x5xf32>
  return %rows : tensor<?x5xf32>
}

// CHECK-LABEL: func.func @reshape
// CHECK: scan.assert %{{.*}}, "cannot reshape
// CHECK-NEXT: graph.reshape
func.func @reshape(%x: tensor<?x2xf32>) -> tensor<10xf32> {
  %flat = graph.reshape %x to [10] : tensor<?x2xf32> -> tensor<10xf32>
  return %flat : tensor<10xf32>
}

// CHECK-LABEL: func.func @contract
// CHECK: scan.assert %{{.*}}, "the operands' shapes do not match"
// CHECK-NEXT: graph.contract
func.func @contract(%a: tensor<2x?xf32>, %x: tensor<5xf32>) -> tensor<2xf32> {
  %y = graph.contract %a, %x batch [] x [] over [1] x [0] : (tensor<2x?xf32>, tensor<5xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @state
// CHECK: scan.for
// CHECK: scan.assert %{{.*}}, "the state changes shape between steps"
// CHECK-NEXT: scan.yield
func.func @state(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %last = scan.for %i = 0 to 2 state(%s = %x : tensor<?xf32>) {
    scan.yield %y : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
