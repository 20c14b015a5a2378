// A kernel does not stage a buffer whose padding it has yet to write.
// RUN: terrace-hunt check %s --on gpu-sim

module {
  func.func @main(%arg0: tensor<1x130xf32> {hunt.number = 1964146509 : i64}, %arg1: tensor<ui8>, %arg2: tensor<ui8>, %arg3: tensor<1x130xf32>, %arg4: i1, %arg5: f32) -> (tensor<ui8>, tensor<1x1x130xf32>) attributes {hunt.seed = 5103 : i64} {
    %0 = scan.for %arg6 = 1 to 4 step 2 state(%arg7 = %arg0 : tensor<1x130xf32>) {
      scan.yield %arg3 : tensor<1x130xf32>
    }
    %1:3 = scan.while state(%arg8 = %arg2 : tensor<ui8>, %arg9 = %0 : tensor<1x130xf32>, %arg10 = %0 : tensor<1x130xf32>) {
      %2 = graph.compare lt, %arg8, %arg1 : tensor<ui8>
      %3 = graph.extract %2[] : tensor<i1>
      scan.yield %3 : i1
    } do(%arg11, %arg12, %arg13) {
      %4 = graph.pad %0 with %arg5 low [1, 0] high [0, 0] interior [0, 0] : tensor<1x130xf32> -> tensor<2x130xf32>
      %5 = graph.reduce %4 from %arg5 over [0, 1] : tensor<2x130xf32> -> tensor<f32> combine(%arg14: f32, %arg15: f32) {
        graph.yield %arg14 : f32
      }
      %6 = graph.broadcast %5 to [1, 130] dims [] : tensor<f32> -> tensor<1x130xf32>
      %7 = graph.min %arg0, %6 : tensor<1x130xf32>
      scan.yield %arg1, %0, %7 : tensor<ui8>, tensor<1x130xf32>, tensor<1x130xf32>
    }
    %8 = scan.if %arg4 -> tensor<1x130xf32> {
      scan.yield %1#1 : tensor<1x130xf32>
    } else {
      scan.yield %1#2 : tensor<1x130xf32>
    }
    %9 = graph.broadcast %8 to [1, 1, 130] dims [0, 2] : tensor<1x130xf32> -> tensor<1x1x130xf32>
    return %1#0, %9 : tensor<ui8>, tensor<1x1x130xf32>
  }
}
