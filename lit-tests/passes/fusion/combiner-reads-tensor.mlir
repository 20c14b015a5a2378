// RUN: %check-pass %s --scalarize
// RUN: %check-pass %s --fuse --merge-siblings --bufferize --elide-copies --vectorize
// RUN: terrace run %s --entry capped_sum --input '[1, 2, 3, 4]' --input '[0, 9]' | FileCheck %s

// CHECK: 9
func.func @capped_sum(%x: tensor<4xi32>, %limits: tensor<2xi32>) -> tensor<i32> {
  %zero = graph.constant 0 : i32
  %sum = graph.reduce %x from %zero over [0] : tensor<4xi32> -> tensor<i32> combine(%a: i32, %b: i32) {
    %limit = graph.extract %limits[1] : tensor<2xi32>
    %total = graph.add %a, %b : i32
    %capped = graph.min %total, %limit : i32
    graph.yield %capped : i32
  }
  return %sum : tensor<i32>
}

// The combiner needs the negation stored, so that cannot merge into the reduction.
func.func @reads_its_own_input(%x: tensor<1xi32>, %start: i32) -> tensor<i32> {
  %negated = graph.neg %x : tensor<1xi32>
  %sum = graph.reduce %negated from %start over [0] : tensor<1xi32> -> tensor<i32> combine(%a: i32, %b: i32) {
    %again = graph.extract %negated[0] : tensor<1xi32>
    %product = graph.mul %again, %b : i32
    %total = graph.add %a, %product : i32
    graph.yield %total : i32
  }
  return %sum : tensor<i32>
}
