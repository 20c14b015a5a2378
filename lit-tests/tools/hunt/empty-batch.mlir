// An empty batch has a dynamic size in one tensor, and a static one in another.
// RUN: terrace-hunt check %s --on gpu-sim
module {
  func.func @main(%arg0: tensor<2x12x6x0xui8> {hunt.number = 318404809 : i64}, %arg1: tensor<?x?xui8> {hunt.number = 2409608514 : i64, hunt.shape = array<i64: 0, 6>}, %arg2: tensor<?x24xf64> {hunt.number = 2920905736 : i64, hunt.shape = array<i64: 0, 24>}, %arg3: f64, %arg4: ui8) -> tensor<f64> attributes {hunt.seed = 13663 : i64, hunt.smooth} {
    %0 = graph.constant 0 : index
    %1 = graph.reshape %arg0 to [24, 6, %0] : tensor<2x12x6x0xui8> -> tensor<24x6x?xui8>
    %2 = graph.running_sum %1 from %arg4 along 0 backward : tensor<24x6x?xui8>
    %3 = graph.contract %2, %arg1 batch [2] x [0] over [1] x [1] : (tensor<24x6x?xui8>, tensor<?x?xui8>) -> tensor<?x24xui8>
    %4 = graph.convert %3 : tensor<?x24xui8> to tensor<?x24xf64>
    %5 = graph.mul %4, %arg2 : tensor<?x24xf64>
    %6 = graph.reduce %5 from %arg3 over [0, 1] : tensor<?x24xf64> -> tensor<f64> combine graph.add
    return %6 : tensor<f64>
  }
}
