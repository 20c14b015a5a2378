module {
  func.func @special_floats() {
    %0 = graph.constant -0.000000e+00 : f32
    %1 = graph.constant 0xFF800000 : f32
    %2 = graph.constant 0x7FF4000000000123 : f64
    %3 = graph.constant 0xFE01 : f16
    %4 = graph.constant dense<[0.000000e+00, -0.000000e+00, 0x7FC00001]> : tensor<3xf32>
    return
  }
  func.func @enough_digits() {
    %0 = graph.constant 1.000000e-01 : f64
    %1 = graph.constant 3.333333333333333e-01 : f64
    %2 = graph.constant 1.00000012e+00 : f32
    %3 = graph.constant 4.940656e-324 : f64
    %4 = graph.constant 1.007812e+00 : bf16
    return
  }
  func.func @extreme_integers() {
    %0 = graph.constant -9223372036854775808 : i64
    %1 = graph.constant 18446744073709551615 : ui64
    %2 = graph.constant -1 : i8
    return
  }
  func.func @dense() {
    %0 = graph.constant dense<7> : tensor<2x2xi16>
    %1 = graph.constant dense<1.000000e+00> : tensor<100000x1000000xf32>
    %2 = graph.constant dense<> : tensor<3x0xf32>
    %3 = graph.constant dense<[1.000000e+00, -2.000000e+00]> : tensor<2xf32>
    %4 = graph.constant dense<1> : tensor<3xi16>
    %5 = graph.constant dense<[true, false, true]> : tensor<3xi1>
    return
  }
}
