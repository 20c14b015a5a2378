// No room is set aside for a buffer that is too large to exist, in a loop that takes no step.
// RUN: terrace-hunt check %s

module {
  func.func @main(%arg0: tensor<8x?xf32> {hunt.number = 331510384 : i64, hunt.shape = array<i64: 8, 15>}, %arg1: index {hunt.number = 0 : i64}, %arg2: tensor<f32>) -> tensor<?x8x?xf32> attributes {hunt.seed = 100689 : i64, hunt.strict} {
    %0:2 = scan.scan %arg3 to %arg1
        state(%arg4 = %arg0 : tensor<8x?xf32>)
        trace(backward tensor<?x8x?xf32> sizes(%arg1)) {
      %1 = graph.constant 1099511627776 : index
      %2 = graph.broadcast %arg2 to [8, %1] dims [] : tensor<f32> -> tensor<8x?xf32>
      %3 = graph.div %2, %arg4 : tensor<8x?xf32>
      scan.next %3 : tensor<8x?xf32> emit %arg4 : tensor<8x?xf32>
    }
    return %0#1 : tensor<?x8x?xf32>
  }
}

