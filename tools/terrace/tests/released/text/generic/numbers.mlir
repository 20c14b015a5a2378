"builtin.module"() ({
  "func.func"() <{function_type = () -> (), sym_name = "special_floats"}> ({
    %0 = "graph.constant"() <{value = -0.000000e+00 : f32}> : () -> f32
    %1 = "graph.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %2 = "graph.constant"() <{value = 0x7FF4000000000123 : f64}> : () -> f64
    %3 = "graph.constant"() <{value = 0xFE01 : f16}> : () -> f16
    %4 = "graph.constant"() <{value = dense<[0.000000e+00, -0.000000e+00, 0x7FC00001]> : tensor<3xf32>}> : () -> tensor<3xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "enough_digits"}> ({
    %0 = "graph.constant"() <{value = 1.000000e-01 : f64}> : () -> f64
    %1 = "graph.constant"() <{value = 3.333333333333333e-01 : f64}> : () -> f64
    %2 = "graph.constant"() <{value = 1.00000012e+00 : f32}> : () -> f32
    %3 = "graph.constant"() <{value = 4.940656e-324 : f64}> : () -> f64
    %4 = "graph.constant"() <{value = 1.007812e+00 : bf16}> : () -> bf16
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "extreme_integers"}> ({
    %0 = "graph.constant"() <{value = -9223372036854775808 : i64}> : () -> i64
    %1 = "graph.constant"() <{value = 18446744073709551615 : ui64}> : () -> ui64
    %2 = "graph.constant"() <{value = -1 : i8}> : () -> i8
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "dense"}> ({
    %0 = "graph.constant"() <{value = dense<7> : tensor<2x2xi16>}> : () -> tensor<2x2xi16>
    %1 = "graph.constant"() <{value = dense<1.000000e+00> : tensor<100000x1000000xf32>}> : () -> tensor<100000x1000000xf32>
    %2 = "graph.constant"() <{value = dense<> : tensor<3x0xf32>}> : () -> tensor<3x0xf32>
    %3 = "graph.constant"() <{value = dense<[1.000000e+00, -2.000000e+00]> : tensor<2xf32>}> : () -> tensor<2xf32>
    %4 = "graph.constant"() <{value = dense<1> : tensor<3xi16>}> : () -> tensor<3xi16>
    %5 = "graph.constant"() <{value = dense<[true, false, true]> : tensor<3xi1>}> : () -> tensor<3xi1>
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
