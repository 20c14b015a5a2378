func.func private @squash(%x: tensor<4xf64>) -> tensor<4xf64> {
  %square = graph.mul %x, %x : tensor<4xf64>
  %sum = graph.add %square, %x : tensor<4xf64>
  %y = graph.tanh %sum : tensor<4xf64>
  return %y : tensor<4xf64>
}

func.func @other(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = call @squash(%x) : (tensor<4xf64>) -> tensor<4xf64>
  return %y : tensor<4xf64>
}

func.func @main(%gain: tensor<4xf64> {terrace.name = "gain"}, %series: tensor<6x4xf64>, %flag: i1)
    -> (tensor<4xf64> {terrace.name = "last"}, tensor<4xf32>) {
  %zero = graph.constant dense<0.0> : tensor<4xf64>
  %half = graph.constant dense<0.5> : tensor<4xf64>
  %start = graph.add %zero, %half : tensor<4xf64>
  %rate = call @squash(%gain) : (tensor<4xf64>) -> tensor<4xf64>
  %last, %peak = scan.scan %t to 6
      sequence(%x = %series : tensor<6x4xf64>)
      state(%y = %start : tensor<4xf64>, %top = %zero : tensor<4xf64>) {
    %wave = graph.sin %x : tensor<4xf64>
    %input = graph.add %wave, %half : tensor<4xf64>
    %next = scan.if %flag -> tensor<4xf64> {
      %size = graph.abs %input : tensor<4xf64>
      scan.yield %size : tensor<4xf64>
    } else {
      %kept = graph.mul %rate, %y : tensor<4xf64>
      %error = graph.sub %input, %kept : tensor<4xf64>
      %damped = graph.mul %error, %half : tensor<4xf64>
      scan.yield %damped : tensor<4xf64>
    }
    %higher = graph.max %top, %next : tensor<4xf64>
    scan.next %next, %higher : tensor<4xf64>, tensor<4xf64>
  }
  %grown = graph.exp %last : tensor<4xf64>
  %shifted = graph.add %grown, %peak : tensor<4xf64>
  %narrow = graph.convert %shifted : tensor<4xf64> to tensor<4xf32>
  return %grown, %narrow : tensor<4xf64>, tensor<4xf32>
}
