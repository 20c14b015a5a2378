// The sizes of the instances' results are dynamic, though known.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: i64) -> (tensor<18x?xi64>) attributes {hunt.faulty, hunt.seed = 2416 : i64, hunt.strict} {
    %0 = graph.constant 1099511627776 : index
    %1 = graph.broadcast %arg0 to [18, %0] dims [] : i64 -> tensor<18x?xi64>
    %2 = scan.scan %arg1 to 2
        state(%arg2, %arg3 = %1 taps [-1, -18] : tensor<18x?xi64>) {
      scan.next %arg2 : tensor<?xi64>
    }
    return %2 : tensor<18x?xi64>
  }
}
