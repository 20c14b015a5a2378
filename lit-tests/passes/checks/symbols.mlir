// RUN: terrace-opt %s --insert-checks | FileCheck %s
// RUN: terrace-opt %s --check-symbols | FileCheck %s --check-prefix ENTRY
// RUN: %check-pass %s --insert-checks --check-symbols

// CHECK-LABEL: func.func @equal_names
// CHECK-NOT: scan.assert
// ENTRY-LABEL: func.func @equal_names
// ENTRY: scan.assert {{.*}} "the size `n` differs between arguments 0 and 1"
// ENTRY-NOT: scan.assert
func.func @equal_names(%x: tensor<?xf32> {terrace.dims = ["n"]}, %y: tensor<?xf32> {terrace.dims = ["n"]}) -> tensor<?xf32> {
  %z = graph.add %x, %y : tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: func.func @other_names
// CHECK: scan.assert {{.*}} "the operands' shapes differ"
// CHECK: scan.assert {{.*}} "the operands' shapes differ"
// ENTRY-LABEL: func.func @other_names
// ENTRY-NOT: scan.assert
func.func @other_names(%x: tensor<?xf32> {terrace.dims = ["n"]}, %y: tensor<?xf32> {terrace.dims = [""]}, %z: tensor<?xf32> {terrace.dims = [""]}) -> tensor<?xf32> {
  %a = graph.add %x, %y : tensor<?xf32>
  %b = graph.add %y, %z : tensor<?xf32>
  %c = graph.add %a, %a : tensor<?xf32>
  return %c : tensor<?xf32>
}
