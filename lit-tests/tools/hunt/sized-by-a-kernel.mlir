// The gradient has a trace whose length a kernel computes, so that kernel must end before the trace is allocated.
// RUN: terrace-hunt check %s --on gpu-sim

module {
  func.func @main(%arg0: tensor<6x8xf64> {hunt.number = 3100443945 : i64}, %arg1: tensor<i32>, %arg2: f64, %arg3: tensor<2x5x8xf64>, %arg4: tensor<i32>, %arg5: tensor<6x8xf64>) -> tensor<f64> attributes {hunt.seed = 10462 : i64, hunt.smooth} {
    %0:3 = scan.while state(%arg6 = %arg1 : tensor<i32>, %arg7 = %arg0 : tensor<6x8xf64>, %arg8 = %arg0 : tensor<6x8xf64>) {
      %1 = graph.compare lt, %arg6, %arg1 : tensor<i32>
      %2 = graph.extract %1[] : tensor<i1>
      scan.yield %2 : i1
    } do(%arg9, %arg10, %arg11) {
      scan.yield %arg4, %arg5, %arg11 : tensor<i32>, tensor<6x8xf64>, tensor<6x8xf64>
    }
    %3 = graph.broadcast %0#0 to [2] dims [] : tensor<i32> -> tensor<2xi32>
    %4 = graph.scatter %0#1 at %3 axes [0] with %arg3 : (tensor<6x8xf64>, tensor<2xi32>, tensor<2x5x8xf64>) -> tensor<6x8xf64> combine graph.max
    %5 = graph.reduce %4 from %arg2 over [0, 1] : tensor<6x8xf64> -> tensor<f64> combine graph.add
    return %5 : tensor<f64>
  }
}
