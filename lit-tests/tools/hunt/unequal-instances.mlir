// A tensor has fewer slabs than the loop has instances, which only a check inside the loop finds.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: tensor<2xi1> {hunt.number = 3282215899 : i64}, %arg1: index {hunt.number = 42 : i64}, %arg2: tensor<1x?xi1> {hunt.number = 309466939 : i64, hunt.shape = array<i64: 1, 2>}) -> tensor<2x1x?xi1> attributes {hunt.faulty, hunt.seed = 1465 : i64, hunt.strict} {
    %0 = graph.broadcast %arg0 to [2, 1, %arg1] dims [0] : tensor<2xi1> -> tensor<2x1x?xi1>
    %1 = scan.scan %arg3 to 3
        state(%arg4, %arg5 = %0 taps [-1, -2] : tensor<2x1x?xi1>) {
      scan.next %arg2 : tensor<1x?xi1>
    }
    return %1 : tensor<2x1x?xi1>
  }
}
