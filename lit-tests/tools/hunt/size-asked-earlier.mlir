// The gradient's layout is converted at the top of the function, and needs a size that was asked for earlier.
// RUN: terrace-hunt check %s

module {
  func.func @main(%arg0: index {hunt.number = 0 : i64}, %arg1: tensor<2x4x?xf64> {hunt.number = 281089684 : i64, hunt.shape = array<i64: 2, 4, 16>}, %arg2: tensor<?x2xf64> {hunt.number = 2904559639 : i64, hunt.shape = array<i64: 64, 2>}, %arg3: f64) -> tensor<f64> attributes {hunt.seed = 30537 : i64, hunt.smooth} {
    %0 = graph.convert %arg0 : index to i1
    %1 = scan.if %0 -> tensor<?x2xf64> {
      %2:2 = scan.scan %arg4 to 5
          state(%arg5 = %arg1 : tensor<2x4x?xf64>)
          state(%arg6 = %arg2 : tensor<?x2xf64>) {
        %3 = graph.add %arg5, %arg1 : tensor<2x4x?xf64>
        scan.next %3, %arg2 : tensor<2x4x?xf64>, tensor<?x2xf64>
      }
      %4 = graph.running_sum %2#0 from %arg3 along 1 : tensor<2x4x?xf64>
      %5 = graph.reduce %4 from %arg3 over [0, 1, 2] : tensor<2x4x?xf64> -> tensor<f64> combine graph.max
      %6 = graph.broadcast %5 to [%arg0, 2] dims [] : tensor<f64> -> tensor<?x2xf64>
      %7 = graph.max %2#1, %6 : tensor<?x2xf64>
      scan.yield %7 : tensor<?x2xf64>
    } else {
      scan.yield %arg2 : tensor<?x2xf64>
    }
    %8 = graph.reduce %1 from %arg3 over [0, 1] : tensor<?x2xf64> -> tensor<f64> combine graph.add
    return %8 : tensor<f64>
  }
}
