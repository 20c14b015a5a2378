// A comparator or combiner may read other tensors, and one that is no order still leaves a permutation.

// RUN: terrace run %s --backend gpu-sim | FileCheck %s
// RUN: terrace run %s --backend interp | FileCheck %s

// The sum of the squares below 3,000, and that of the numbers below 3,000 times 2,999.
// CHECK: 8995500500
// CHECK: 13491001500
func.func @main() -> (tensor<i64>, tensor<i64>) {
  %zero = graph.constant 0 : i64
  %counting = graph.iota [3000] along 0 : tensor<3000xi64>
  %x = graph.barrier %counting : tensor<3000xi64>
  %shuffled = graph.sort %x along 0 : tensor<3000xi64> precedes(%a: i64, %b: i64) {
    %seven = graph.extract %x[7] : tensor<3000xi64>
    %sum = graph.add %a, %b : i64
    %rest = graph.rem %sum, %seven : i64
    %whim = graph.compare eq, %rest, %zero : i64
    graph.yield %whim : i1
  }
  %squares = graph.mul %shuffled, %shuffled : tensor<3000xi64>
  %first = graph.reduce %squares from %zero over [0] : tensor<3000xi64> -> tensor<i64> combine graph.add

  %zeros = graph.sub %x, %x : tensor<3000xi64>
  %updates = graph.reshape %x to [3000, 1] : tensor<3000xi64> -> tensor<3000x1xi64>
  %scaled = graph.scatter %zeros at %shuffled axes [0] with %updates
      : (tensor<3000xi64>, tensor<3000xi64>, tensor<3000x1xi64>) -> tensor<3000xi64> combine(%old: i64, %new: i64) {
    %last = graph.extract %x[2999] : tensor<3000xi64>
    %product = graph.mul %new, %last : i64
    graph.yield %product : i64
  }
  %second = graph.reduce %scaled from %zero over [0] : tensor<3000xi64> -> tensor<i64> combine graph.add
  return %first, %second : tensor<i64>, tensor<i64>
}
