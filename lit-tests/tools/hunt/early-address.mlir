// The address of one load is what an earlier, merged load gives.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: tensor<1x?x2x1xf32> {hunt.number = 2307682124 : i64, hunt.shape = array<i64: 1, 0, 2, 1>}, %arg1: index {hunt.number = 1 : i64}, %arg2: tensor<?x1x1x1xbf16> {hunt.number = 2546001228 : i64, hunt.shape = array<i64: 1, 1, 1, 1>}, %arg3: tensor<2x1x2x1xbf16>, %arg4: f32) -> (tensor<?x1x1x1xbf16>, tensor<1x?x?x0x1xbf16>) attributes {hunt.seed = 244 : i64, hunt.strict} {
    %0 = graph.reduce %arg0 from %arg4 over [0, 1, 2, 3] : tensor<1x?x2x1xf32> -> tensor<f32> combine(%arg5: f32, %arg6: f32) {
      graph.yield %arg5 : f32
    }
    %1 = graph.convert %0 : tensor<f32> to tensor<i64>
    %2 = graph.extract %1[] : tensor<i64>
    %3 = graph.convert %2 : i64 to index
    %4 = graph.slice %arg3[%arg1, %arg1, %3, %arg1] clamped sizes [%arg1, 1, 1, 1] strides [1, 2, 1, 3] : tensor<2x1x2x1xbf16> -> tensor<?x1x1x1xbf16>
    %5 = graph.sub %4, %arg2 : tensor<?x1x1x1xbf16>
    %6 = graph.ceil %4 : tensor<?x1x1x1xbf16>
    %7 = graph.broadcast %6 to [1, %arg1, %arg1, 0, 1] dims [1, 2, 3, 4] : tensor<?x1x1x1xbf16> -> tensor<1x?x?x0x1xbf16>
    return %5, %7 : tensor<?x1x1x1xbf16>, tensor<1x?x?x0x1xbf16>
  }
}
