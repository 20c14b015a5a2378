// Each instance needs a buffer of dynamic size, and a window of it.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: tensor<18xi1> {hunt.number = 1809825741 : i64}, %arg1: index {hunt.number = 1 : i64}, %arg2: f64) -> tensor<18xi1> attributes {hunt.seed = 670 : i64, hunt.strict} {
    %0:2 = scan.scan %arg3 to 3
        state(%arg4 = %arg0 : tensor<18xi1>)
        state(%arg5 = %arg0 : tensor<18xi1>) {
      %1 = graph.broadcast %arg2 to [1, 2, 1, %arg1] dims [] : f64 -> tensor<1x2x1x?xf64>
      %2 = graph.reshape %1 to [1, 2, 1, 1, %arg1] : tensor<1x2x1x?xf64> -> tensor<1x2x1x1x?xf64>
      %3 = graph.slice %2[%arg1, %arg1, %arg1, 0, %arg1] clamped sizes [1, %arg1, 1, 1, 1] strides [1, 3, 2, 1, 1] : tensor<1x2x1x1x?xf64> -> tensor<1x?x1x1x1xf64>
      %4 = graph.update %2[%arg1, %arg1, %arg1, 0, %arg1] clamped strides [1, 3, 2, 1, 1] with %3 : tensor<1x?x1x1x1xf64> into tensor<1x2x1x1x?xf64>
      %5 = graph.reduce %4 from %arg2 over [0, 1, 2, 3, 4] : tensor<1x2x1x1x?xf64> -> tensor<f64> combine(%arg6: f64, %arg7: f64) {
        graph.yield %arg6 : f64
      }
      %6 = graph.convert %5 : tensor<f64> to tensor<i1>
      %7 = graph.broadcast %6 to [18] dims [] : tensor<i1> -> tensor<18xi1>
      %8 = graph.xor %arg5, %7 : tensor<18xi1>
      scan.next %8, %arg0 : tensor<18xi1>, tensor<18xi1>
    }
    return %0#0 : tensor<18xi1>
  }
}
