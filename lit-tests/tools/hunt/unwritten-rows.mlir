// A kernel does not stage a buffer of which it writes some rows before it reads them.
// RUN: terrace-hunt check %s --on gpu-sim

module {
  func.func @main(%arg0: tensor<i32> {hunt.number = 2337205046 : i64}, %arg1: index {hunt.number = 18 : i64}, %arg2: i32, %arg3: tensor<i32>) -> tensor<2x18xi32> attributes {hunt.seed = 710 : i64} {
    %0 = graph.constant dense<1> : tensor<2x18xi32>
    %1 = scan.scan %arg4 to %arg1
        state(%arg5, %arg6 = %0 taps [-1, -2] : tensor<2x18xi32>) {
      %2 = graph.slice %arg6[2] sizes [16] strides [1] : tensor<18xi32> -> tensor<16xi32>
      %3 = graph.reduce %2 from %arg2 over [0] : tensor<16xi32> -> tensor<i32> combine(%arg7: i32, %arg8: i32) {
        graph.yield %arg7 : i32
      }
      %4 = graph.convert %3 : tensor<i32> to tensor<i1>
      %5 = graph.extract %4[] : tensor<i1>
      %6 = scan.if %5 -> tensor<i32> {
        scan.yield %arg3 : tensor<i32>
      } else {
        scan.yield %arg0 : tensor<i32>
      }
      %7 = graph.broadcast %6 to [18] dims [] : tensor<i32> -> tensor<18xi32>
      %8 = graph.rem %arg6, %7 : tensor<18xi32>
      scan.next %8 : tensor<18xi32>
    }
    return %1 : tensor<2x18xi32>
  }
}
