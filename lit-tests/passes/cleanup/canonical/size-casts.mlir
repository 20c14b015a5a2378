// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize --check-dynamic-size 100
// RUN: %check-pass %s --canonicalize --check-dynamic-size 300 --check-failures=keep

// CHECK-LABEL: @asserted_to_fit
// CHECK: %[[N:.*]] = graph.dim
// CHECK: scan.assert
// CHECK-NEXT: return %[[N]]
func.func @asserted_to_fit(%x: tensor<?xf32>) -> index {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %limit = graph.constant 127 : index
  %fits = graph.compare le, %n, %limit : index
  scan.assert %fits, "too long"
  %narrow = graph.convert %n : index to i8
  %wide = graph.convert %narrow : i8 to index
  return %wide : index
}

// CHECK-LABEL: @may_wrap
// CHECK: graph.convert {{.*}} : i8 to index
func.func @may_wrap(%x: tensor<?xf32>) -> index {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %limit = graph.constant 128 : index
  %fits = graph.compare le, %n, %limit : index
  scan.assert %fits, "too long"
  %narrow = graph.convert %n : index to i8
  %wide = graph.convert %narrow : i8 to index
  return %wide : index
}

// CHECK-LABEL: @asserted_in_a_branch
// CHECK: graph.convert {{.*}} : i8 to index
func.func @asserted_in_a_branch(%x: tensor<?xf32>, %c: i1) -> index {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %limit = graph.constant 127 : index
  %fits = graph.compare le, %n, %limit : index
  scan.if %c {
    scan.assert %fits, "too long"
    scan.yield
  }
  %narrow = graph.convert %n : index to i8
  %wide = graph.convert %narrow : i8 to index
  return %wide : index
}
