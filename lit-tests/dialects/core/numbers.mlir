// RUN: %round-trip

// What has no decimal spelling is written as its bits, so NaN keeps its payload.
// CHECK:      func.func @special_floats()
// CHECK-NEXT:   %0 = graph.constant -0.000000e+00 : f32
// CHECK-NEXT:   %1 = graph.constant 0xFF800000 : f32
// CHECK-NEXT:   %2 = graph.constant 0x7FF4000000000123 : f64
// CHECK-NEXT:   %3 = graph.constant 0xFE01 : f16
// CHECK-NEXT:   %4 = graph.constant dense<[0.000000e+00, -0.000000e+00, 0x7FC00001]> : tensor<3xf32>
func.func @special_floats() {
  %negative_zero = graph.constant -0.0 : f32
  %infinity = graph.constant 0xFF800000 : f32
  %payload = graph.constant 0x7FF4000000000123 : f64
  %half_nan = graph.constant 0xFE01 : f16
  %mixed = graph.constant dense<[0.0, -0.0, 0x7FC00001]> : tensor<3xf32>
  return
}

// CHECK:      func.func @enough_digits()
// CHECK-NEXT:   %0 = graph.constant 1.000000e-01 : f64
// CHECK-NEXT:   %1 = graph.constant 3.333333333333333e-01 : f64
// CHECK-NEXT:   %2 = graph.constant 1.00000012e+00 : f32
// CHECK-NEXT:   %3 = graph.constant 4.940656e-324 : f64
// CHECK-NEXT:   %4 = graph.constant 1.007812e+00 : bf16
func.func @enough_digits() {
  %tenth = graph.constant 0.1 : f64
  %third = graph.constant 0.3333333333333333 : f64
  %after_one = graph.constant 1.00000012 : f32
  %subnormal = graph.constant 4.9e-324 : f64
  %rounded = graph.constant 1.01 : bf16
  return
}

// CHECK:      func.func @extreme_integers()
// CHECK-NEXT:   %0 = graph.constant -9223372036854775808 : i64
// CHECK-NEXT:   %1 = graph.constant 18446744073709551615 : ui64
// CHECK-NEXT:   %2 = graph.constant -1 : i8
func.func @extreme_integers() {
  %least = graph.constant -9223372036854775808 : i64
  %greatest = graph.constant 18446744073709551615 : ui64
  %unsigned_spelling = graph.constant 0xFF : i8
  return
}

// CHECK:      func.func @dense()
// CHECK-NEXT:   %0 = graph.constant dense<7> : tensor<2x2xi16>
// CHECK-NEXT:   %1 = graph.constant dense<1.000000e+00> : tensor<100000x1000000xf32>
// CHECK-NEXT:   %2 = graph.constant dense<> : tensor<3x0xf32>
// CHECK-NEXT:   %3 = graph.constant dense<[1.000000e+00, -2.000000e+00]> : tensor<2xf32>
// CHECK-NEXT:   %4 = graph.constant dense<1> : tensor<3xi16>
// CHECK-NEXT:   %5 = graph.constant dense<[true, false, true]> : tensor<3xi1>
func.func @dense() {
  %splat = graph.constant dense<[[7, 7], [7, 7]]> : tensor<2x2xi16>
  %huge_splat = graph.constant dense<1.0> : tensor<100000x1000000xf32>
  %empty = graph.constant dense<> : tensor<3x0xf32>
  %hexadecimal = graph.constant dense<"0x0000803F000000C0"> : tensor<2xf32>
  %hexadecimal_splat = graph.constant dense<"0x0100"> : tensor<3xi16>
  %packed_bits = graph.constant dense<"0x05"> : tensor<3xi1>
  return
}
