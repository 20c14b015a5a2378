// The gradient passes hundreds of scalars from one kernel to the next.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: tensor<1x5xf64> {hunt.number = 2511459603 : i64}, %arg1: tensor<f64> {hunt.number = 2676192627 : i64}, %arg2: tensor<8x4x5xf64> {hunt.number = 2552655644 : i64}, %arg3: tensor<18x4x5xf64> {hunt.number = 1612386855 : i64}, %arg4: tensor<4x5xf64> {hunt.number = 928818853 : i64}, %arg5: tensor<18x4x5xf64> {hunt.number = 794605505 : i64}, %arg6: f64) -> tensor<f64> attributes {hunt.seed = 5705 : i64, hunt.smooth} {
    %0 = scan.scan %arg7 to 4
        sequence(%arg8, %arg9 = %arg2 backward taps [-2, 0] : tensor<8x4x5xf64>)
        state(%arg10, %arg11 = %arg3 taps [-1, -18] : tensor<18x4x5xf64>) {
      %1 = graph.min %arg4, %arg9 : tensor<4x5xf64>
      scan.next %1 : tensor<4x5xf64>
    }
    %2 = graph.complex %0, %arg3 : tensor<18x4x5xcomplex<f64>>
    %3 = graph.complex %arg3, %arg3 : tensor<18x4x5xcomplex<f64>>
    %4 = graph.mul %2, %3 : tensor<18x4x5xcomplex<f64>>
    %5 = graph.imag %4 : tensor<18x4x5xf64>
    %6 = graph.reduce %5 from %arg6 over [0, 1, 2] : tensor<18x4x5xf64> -> tensor<f64> combine graph.add
    return %6 : tensor<f64>
  }
}
