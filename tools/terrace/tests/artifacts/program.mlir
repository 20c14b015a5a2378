// The text of the artifacts beside it, which `serialize.py` writes.
module @demo attributes {mhlo.num_replicas = 1 : i32} {
  func.func public @main(%x: tensor<2x3xf32> {tf.aliasing_output = 0 : i32}, %i: tensor<2x1xi32>) -> (tensor<2xf32>, tensor<9xi1>) {
    %w = stablehlo.constant dense<[[1.0, -2.0], [0.5, 4.0], [3.0, 0.25]]> : tensor<3x2xf32>
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %mask = stablehlo.constant dense<[true, false, false, true, true, false, false, false, true]> : tensor<9xi1>
    %p = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0], precision = [HIGHEST, HIGHEST] : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
    %g = "stablehlo.gather"(%p, %i) <{
      dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
      indices_are_sorted = false, slice_sizes = array<i64: 1, 2>
    }> : (tensor<2x2xf32>, tensor<2x1xi32>) -> tensor<2x2xf32>
    %s = stablehlo.reduce(%g init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
    %y = call @halve(%s) : (tensor<2xf32>) -> tensor<2xf32>
    return %y, %mask : tensor<2xf32>, tensor<9xi1>
  }

  func.func private @halve(%start: tensor<2xf32>) -> tensor<2xf32> {
    %half = stablehlo.constant dense<0.5> : tensor<2xf32>
    %three = stablehlo.constant dense<3> : tensor<i64>
    %step = stablehlo.constant dense<-1> : tensor<i64>
    %end:2 = stablehlo.while(%n = %three, %v = %start) : tensor<i64>, tensor<2xf32> cond {
      %more = stablehlo.compare GT, %n, %step, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1> loc("gt"(callsite("model.py":7:4 at "main.py":2:0)))
      stablehlo.return %more : tensor<i1>
    } do {
      %m = stablehlo.add %n, %step : tensor<i64>
      %u = stablehlo.multiply %v, %half : tensor<2xf32>
      stablehlo.return %m, %u : tensor<i64>, tensor<2xf32>
    }
    return %end#1 : tensor<2xf32>
  }
}
