// A dimension of size 0 is no axis to cut instances along.
// RUN: terrace-hunt check %s --on gpu-sim

module {
  func.func @main(%arg0: tensor<?x17x0xf32> {hunt.number = 1947041538 : i64, hunt.shape = array<i64: 8, 17, 0>}, %arg1: tensor<17x12xf32> {hunt.number = 3259463202 : i64}) -> (tensor<?x0x12xf32>) attributes {hunt.seed = 2273 : i64, hunt.strict} {
    %0 = graph.contract %arg0, %arg1 batch [] x [] over [1] x [0] : (tensor<?x17x0xf32>, tensor<17x12xf32>) -> tensor<?x0x12xf32>
    %1 = graph.rem %0, %0 : tensor<?x0x12xf32>
    return %1 : tensor<?x0x12xf32>
  }
}
