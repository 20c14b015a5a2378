"builtin.module"() ({
  "func.func"() <{function_type = (tensor<2x?xf32>, index) -> tensor<2x?xf32>, sym_name = "transforms"}> ({
  ^bb0(%arg0: tensor<2x?xf32>, %arg1: index):
    %0:2 = "graph.fft"(%arg0) <{dimension = 1 : i64, half, length = array<i64>, operandSegmentSizes = array<i32: 1, 0>}> : (tensor<2x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xf32>)
    %1:2 = "graph.fft"(%0#0, %0#1) <{dimension = 0 : i64, inverse, length = array<i64>, operandSegmentSizes = array<i32: 2, 0>, scaled}> : (tensor<2x?xf32>, tensor<2x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xf32>)
    %2 = "graph.fft"(%1#0, %1#1, %arg1) <{dimension = 1 : i64, half, inverse, length = array<i64: 0, 1, 1>, operandSegmentSizes = array<i32: 2, 1>}> : (tensor<2x?xf32>, tensor<2x?xf32>, index) -> tensor<2x?xf32>
    "func.return"(%2) : (tensor<2x?xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x8xf64>) -> tensor<3x5xcomplex<f64>>, sym_name = "stablehlo"}> ({
  ^bb0(%arg0: tensor<3x8xf64>):
    %0 = "stablehlo.fft"(%arg0) <{fft_length = array<i64: 3, 8>, fft_type = #stablehlo<fft_type RFFT>}> : (tensor<3x8xf64>) -> tensor<3x5xcomplex<f64>>
    "func.return"(%0) : (tensor<3x5xcomplex<f64>>) -> ()
  }) : () -> ()
}) : () -> ()
