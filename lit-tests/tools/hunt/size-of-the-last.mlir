// The size of a result can be had only from the branch that gives it.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: tensor<?x1xi32> {hunt.number = 594217477 : i64, hunt.shape = array<i64: 32, 1>}, %arg1: tensor<?x1xi32> {hunt.number = 2893246946 : i64, hunt.shape = array<i64: 30, 1>}, %arg2: tensor<?x1xi1> {hunt.number = 3885578746 : i64, hunt.shape = array<i64: 30, 1>}, %arg3: i32, %arg4: i1) -> (tensor<?x1xi1>) attributes {hunt.seed = 1490 : i64, hunt.strict} {
    %0 = graph.reduce_window %arg0 from %arg3 window [3, 1] strides [1, 1] dilations [1, 1] : tensor<?x1xi32> -> tensor<?x1xi32> combine(%arg5: i32, %arg6: i32) {
      graph.yield %arg5 : i32
    }
    %1 = scan.scan %arg7 to 3
        state(%arg8 = %arg1 : tensor<?x1xi32>) {
      %2 = graph.mul %arg8, %0 : tensor<?x1xi32>
      scan.next %2 : tensor<?x1xi32>
    }
    %3 = graph.compare ge, %1, %arg1 : tensor<?x1xi32>
    %4 = scan.if %arg4 -> tensor<?x1xi1> {
      scan.yield %3 : tensor<?x1xi1>
    } else {
      scan.yield %arg2 : tensor<?x1xi1>
    }
    return %4 : tensor<?x1xi1>
  }
}
