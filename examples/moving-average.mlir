// An exponential moving average of a series of any length. One compilation serves all lengths.
//
//   terrace run examples/moving-average.mlir --input '[4, 8, 2, 6]' --input 0.5

func.func @main(%series: tensor<?xf64>, %rate: tensor<f64>) -> tensor<?xf64> {
  %length = graph.dim %series, 0 : tensor<?xf64>
  %zero = graph.constant dense<0.0> : tensor<f64>

  // Each step gets one element of the sequence and the previous state, and adds one row to the trace.
  %last, %averages = scan.scan %t to %length
      sequence(%x = %series : tensor<?xf64>)
      state(%average = %zero : tensor<f64>)
      trace(tensor<?xf64>) {
    %gap = graph.sub %x, %average : tensor<f64>
    %move = graph.mul %rate, %gap : tensor<f64>
    %next = graph.add %average, %move : tensor<f64>
    scan.next %next : tensor<f64> emit %next : tensor<f64>
  }
  return %averages : tensor<?xf64>
}
