"builtin.module"() ({
  "func.func"() <{function_type = (f32, vector<2xf64>, i16) -> f32, sym_name = "functions"}> ({
  ^bb0(%arg0: f32, %arg1: vector<2xf64>, %arg2: i16):
    %0 = "math.sqrt"(%arg1) : (vector<2xf64>) -> vector<2xf64>
    %1 = "math.atan2"(%arg0, %arg0) : (f32, f32) -> f32
    %2 = "math.ctpop"(%arg2) : (i16) -> i16
    %3 = "math.fma"(%arg0, %1, %arg0) : (f32, f32, f32) -> f32
    "func.return"(%3) : (f32) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (f32, i32) -> (), sym_name = "elementwise"}> ({
  ^bb0(%arg0: f32, %arg1: i32):
    %0 = "math.absf"(%arg0) : (f32) -> f32
    %1 = "math.absi"(%arg1) : (i32) -> i32
    %2 = "math.cbrt"(%arg0) : (f32) -> f32
    %3 = "math.ceil"(%arg0) : (f32) -> f32
    %4 = "math.copysign"(%arg0, %arg0) : (f32, f32) -> f32
    %5 = "math.cos"(%arg0) : (f32) -> f32
    %6 = "math.ctlz"(%arg1) : (i32) -> i32
    %7 = "math.erf"(%arg0) : (f32) -> f32
    %8 = "math.erfc"(%arg0) : (f32) -> f32
    %9 = "math.exp"(%arg0) : (f32) -> f32
    %10 = "math.expm1"(%arg0) : (f32) -> f32
    %11 = "math.floor"(%arg0) : (f32) -> f32
    %12 = "math.log"(%arg0) : (f32) -> f32
    %13 = "math.log1p"(%arg0) : (f32) -> f32
    %14 = "math.powf"(%arg0, %arg0) : (f32, f32) -> f32
    %15 = "math.round"(%arg0) : (f32) -> f32
    %16 = "math.roundeven"(%arg0) : (f32) -> f32
    %17 = "math.rsqrt"(%arg0) : (f32) -> f32
    %18 = "math.sin"(%arg0) : (f32) -> f32
    %19 = "math.tan"(%arg0) : (f32) -> f32
    %20 = "math.tanh"(%arg0) : (f32) -> f32
    %21 = "math.trunc"(%arg0) : (f32) -> f32
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
