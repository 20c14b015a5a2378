"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f64>>, sym_name = "parts"}> ({
  ^bb0(%arg0: tensor<?xcomplex<f32>>):
    %0 = "graph.real"(%arg0) : (tensor<?xcomplex<f32>>) -> tensor<?xf32>
    %1 = "graph.imag"(%arg0) : (tensor<?xcomplex<f32>>) -> tensor<?xf32>
    %2 = "graph.complex"(%1, %0) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xcomplex<f32>>
    %3 = "graph.convert"(%2) : (tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f64>>
    "func.return"(%3) : (tensor<?xcomplex<f64>>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "constants"}> ({
    %0 = "graph.constant"() <{value = (-1.000000e+00,0x7F800000) : complex<f32>}> : () -> complex<f32>
    %1 = "graph.constant"() <{value = dense<(1.000000e+00,2.000000e+00)> : tensor<3xcomplex<f64>>}> : () -> tensor<3xcomplex<f64>>
    %2 = "graph.constant"() <{value = dense<[(1.000000e+00,-2.000000e+00), (-0.000000e+00,4.000000e+00)]> : tensor<2xcomplex<f32>>}> : () -> tensor<2xcomplex<f32>>
    %3 = "graph.constant"() <{value = dense<[(1.000000e+00,2.000000e+00), (0.000000e+00,-2.000000e+00)]> : tensor<2xcomplex<f32>>}> : () -> tensor<2xcomplex<f32>>
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
// -----
"builtin.module"() ({
  "func.func"() <{arg_attrs = [{}, {}, {terrace.complex}], function_type = (tensor<2xf32>, tensor<?xf32>, tensor<2x2xf32>) -> (), sym_name = "made"}> ({
  ^bb0(%arg0: tensor<2xf32>, %arg1: tensor<?xf32>, %arg2: tensor<2x2xf32>):
    %0 = "stablehlo.complex"(%arg0, %arg0) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xcomplex<f32>>
    %1 = "stablehlo.complex"(%arg0, %arg1) : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xcomplex<f32>>
    %2 = "chlo.broadcast_complex"(%arg0, %arg1) : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xcomplex<f32>>
    "effect.print"(%arg2) <{label = "pairs", operandSegmentSizes = array<i32: 1, 0>}> {terrace.complex = array<i64: 0>} : (tensor<2x2xf32>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
