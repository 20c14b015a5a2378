// RUN: terrace-opt %s --insert-checks | FileCheck %s
// RUN: %check-pass %s --insert-checks --check-failures=keep --check-trials 20

// CHECK-LABEL: func.func @corners
// CHECK: scan.assert %{{.*}}, "index out of range"
// CHECK-NEXT: structured.generate
// CHECK-NEXT: graph.extract
func.func @corners(%x: tensor<?xf32>, %n: index, %shift: index) -> tensor<?x2xf32> {
  %y = structured.generate (%i < %n, %j < 2) -> tensor<?x2xf32> {
    %v = graph.extract %x[%i * 2 - %j + %shift] : tensor<?xf32>
    graph.yield %v : f32
  }
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @proven
// CHECK-NOT: scan.assert
func.func @proven(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %y = structured.generate (%i < %n) -> tensor<?xf32> {
    %v = graph.extract %x[%n - %i - 1] : tensor<?xf32>
    graph.yield %v : f32
  }
  return %y : tensor<?xf32>
}
