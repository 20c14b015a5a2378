// The gradient has many parallel loops after its first check, and LLVM must keep the sizes that it has read before it.
// REQUIRES: llvm
// RUN: terrace-hunt check %s --on llvm

module {
  func.func @main(%arg0: tensor<15x?xf64> {hunt.number = 528719126 : i64, hunt.shape = array<i64: 15, 6>}, %arg1: tensor<3x8x8x1xf64> {hunt.number = 3980297604 : i64}, %arg2: tensor<15x?xf64> {hunt.number = 3573223530 : i64, hunt.shape = array<i64: 15, 6>}, %arg3: index {hunt.number = 31 : i64}, %arg4: index {hunt.number = 1 : i64}, %arg5: index {hunt.number = 31 : i64}, %arg6: index {hunt.number = 1 : i64}, %arg7: tensor<?x?x4xf64> {hunt.number = 268480792 : i64, hunt.shape = array<i64: 31, 1, 4>}, %arg8: tensor<?x17x?xf64> {hunt.number = 1849694892 : i64, hunt.shape = array<i64: 1, 17, 1>}, %arg9: tensor<?x17x?xf64> {hunt.number = 3841915872 : i64, hunt.shape = array<i64: 1, 17, 1>}, %arg10: tensor<1x?xf64> {hunt.number = 3341080074 : i64, hunt.shape = array<i64: 1, 1>}, %arg11: tensor<3x8xf64> {hunt.number = 3242391271 : i64}, %arg12: tensor<2x16xf64> {hunt.number = 3544402751 : i64}, %arg13: tensor<2x16xf64> {hunt.number = 3279957154 : i64}, %arg14: tensor<15x?xf64> {hunt.number = 1730439400 : i64, hunt.shape = array<i64: 15, 6>}, %arg15: tensor<15x?xf64> {hunt.number = 107408818 : i64, hunt.shape = array<i64: 15, 6>}, %arg16: tensor<f64> {hunt.number = 876413313 : i64}) -> tensor<f64> attributes {hunt.seed = 42182 : i64, hunt.smooth} {
    %0 = graph.convert %arg16 : tensor<f64> to tensor<i1>
    %1 = graph.extract %0[] : tensor<i1>
    %2 = scan.if %1 -> tensor<15x?xf64> {
      %3 = graph.add %arg0, %arg2 : tensor<15x?xf64>
      scan.yield %3 : tensor<15x?xf64>
    } else {
      %4 = graph.dim %arg0, 1 : tensor<15x?xf64>
      %5 = graph.iota [15, %4] along 0 : tensor<15x?xf64>
      %6 = graph.sub %arg0, %5 : tensor<15x?xf64>
      %7 = graph.constant -4.000000e+00 : f64
      %8 = graph.broadcast %7 to [%arg3, %arg4, 4] dims [] : f64 -> tensor<?x?x4xf64>
      %9:3 = scan.scan %arg17 to 1
          state(%arg18 = %8 : tensor<?x?x4xf64>)
          state(%arg19 = %6 : tensor<15x?xf64>)
          trace(tensor<1x?x?x4xf64> sizes(%arg5, %arg6)) {
        %10 = graph.min %arg18, %arg7 : tensor<?x?x4xf64>
        %11 = graph.min %arg19, %6 : tensor<15x?xf64>
        scan.next %10, %11 : tensor<?x?x4xf64>, tensor<15x?xf64> emit %arg18 : tensor<?x?x4xf64>
      }
      %12 = graph.constant 4.000000e+00 : f64
      %13 = graph.reduce %9#0 from %12 over [0, 1, 2] : tensor<?x?x4xf64> -> tensor<f64> combine(%arg20: f64, %arg21: f64) {
        graph.yield %arg21 : f64
      }
      %14 = graph.convert %13 : tensor<f64> to tensor<i1>
      %15 = graph.extract %14[] : tensor<i1>
      %16 = scan.if %15 -> tensor<15x?xf64> {
        %17 = graph.min %arg0, %9#1 : tensor<15x?xf64>
        %18 = graph.add %9#1, %17 : tensor<15x?xf64>
        scan.yield %18 : tensor<15x?xf64>
      } else {
        %19 = graph.constant dense<[[[0.000000e+00, 2.000000e+00, 4.000000e+00, 2.000000e+00, 1.000000e+00, 2.000000e+00, 1.000000e+00, 2.000000e+00], [-3.000000e+00, -1.000000e+00, 0.000000e+00, 4.000000e+00, -4.000000e+00, 1.000000e+00, -4.000000e+00, 4.000000e+00], [2.000000e+00, 4.000000e+00, -3.000000e+00, 0.000000e+00, -2.000000e+00, 0.000000e+00, 1.000000e+00, -4.000000e+00]], [[3.000000e+00, -1.000000e+00, -1.000000e+00, 0.000000e+00, 0.000000e+00, -1.000000e+00, -1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00, 3.000000e+00, -2.000000e+00, -4.000000e+00, 0.000000e+00, -2.000000e+00, 4.000000e+00], [-1.000000e+00, 0.000000e+00, 3.000000e+00, -3.000000e+00, 3.000000e+00, 4.000000e+00, 2.000000e+00, 0.000000e+00]]]> : tensor<2x3x8xf64>
        %20 = scan.scan %arg22 to 2
            sequence(%arg23 = %19 backward : tensor<2x3x8xf64>)
            trace(tensor<2x3x8xf64>) {
          %21 = graph.convert %arg22 : index to i32
          %22 = graph.broadcast %21 to [] dims [] : i32 -> tensor<i32>
          %23 = graph.convert %22 : tensor<i32> to tensor<i8>
          %24 = graph.convert %23 : tensor<i8> to tensor<f64>
          %25 = graph.rem %24, %arg16 : tensor<f64>
          %26 = graph.broadcast %25 to [2, 16] dims [] : tensor<f64> -> tensor<2x16xf64>
          %27 = graph.fma %arg12, %arg13, %26 : tensor<2x16xf64>
          %28 = graph.constant -2.000000e+00 : f64
          %29 = graph.reduce %27 from %28 over [0, 1] : tensor<2x16xf64> -> tensor<f64> combine graph.sub
          %30 = graph.broadcast %29 to [3, 8] dims [] : tensor<f64> -> tensor<3x8xf64>
          %31 = graph.min %arg23, %30 : tensor<3x8xf64>
          scan.next emit %31 : tensor<3x8xf64>
        }
        %32 = graph.constant -2.000000e+00 : f64
        %33 = graph.reduce %20 from %32 over [0, 1, 2] : tensor<2x3x8xf64> -> tensor<f64> combine graph.min
        %34 = graph.broadcast %33 to [15, %arg3] dims [] : tensor<f64> -> tensor<15x?xf64>
        %35 = graph.min %9#1, %34 : tensor<15x?xf64>
        %36 = graph.sub %35, %arg14 : tensor<15x?xf64>
        scan.yield %36 : tensor<15x?xf64>
      }
      %37 = graph.min %arg0, %arg15 : tensor<15x?xf64>
      %38 = graph.add %37, %16 : tensor<15x?xf64>
      %39 = graph.constant 6.400000e+01 : f64
      %40 = graph.broadcast %39 to [15, %arg3] dims [] : f64 -> tensor<15x?xf64>
      %41 = graph.min %38, %40 : tensor<15x?xf64>
      scan.yield %41 : tensor<15x?xf64>
    }
    %42 = graph.constant 2.000000e+00 : f64
    %43 = graph.dim %2, 1 : tensor<15x?xf64>
    %44 = graph.broadcast %42 to [15, %43] dims [] : f64 -> tensor<15x?xf64>
    %45 = graph.mul %2, %44 : tensor<15x?xf64>
    %46 = graph.constant 3.000000e+00 : f64
    %47 = graph.reduce %45 from %46 over [0, 1] : tensor<15x?xf64> -> tensor<f64> combine graph.add
    %48 = graph.add %arg16, %47 : tensor<f64>
    return %48 : tensor<f64>
  }
}

