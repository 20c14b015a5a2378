// RUN: terrace-opt %s --inline --cse | FileCheck %s
// RUN: %check-pass %s --inline --cse

// When its terms turn out to be one value, a size stays dynamic, as its type says.

// CHECK-LABEL: @merged
// CHECK: %[[TWO:.*]] = arith.constant 2 : index
// CHECK: graph.slice {{.*}} sizes [%[[TWO]]] {{.*}} -> tensor<?xf32>
func.func @merged(%x: tensor<9xf32>, %i: i32) -> tensor<?xf32> {
  %start = graph.convert %i : i32 to index
  %same = graph.convert %i : i32 to index
  %y = graph.slice %x[%start] sizes [%same - %start + 2] strides [1] : tensor<9xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @inlined
// CHECK: %[[ONE:.*]] = arith.constant 1 : index
// CHECK: graph.iota [%[[ONE]]] along 0 : tensor<?xi32>
func.func @inlined(%i: index) -> tensor<?xi32> {
  %y = call @count(%i, %i) : (index, index) -> tensor<?xi32>
  return %y : tensor<?xi32>
}

func.func private @count(%first: index, %last: index) -> tensor<?xi32> {
  %y = graph.iota [%last - %first + 1] along 0 : tensor<?xi32>
  return %y : tensor<?xi32>
}
