"builtin.module"() ({
  "func.func"() <{function_type = (i32, i32, vector<4xi32>) -> i32, sym_name = "integers"}> ({
  ^bb0(%arg0: i32, %arg1: i32, %arg2: vector<4xi32>):
    %0 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = true}> : () -> i1
    %2 = "arith.addi"(%arg0, %0) : (i32, i32) -> i32
    %3 = "arith.divui"(%arg2, %arg2) : (vector<4xi32>, vector<4xi32>) -> vector<4xi32>
    %4 = "arith.shrsi"(%2, %arg1) : (i32, i32) -> i32
    %5 = "arith.cmpi"(%arg0, %arg1) <{predicate = 6 : i64}> : (i32, i32) -> i1
    %6 = "arith.select"(%5, %4, %arg0) : (i1, i32, i32) -> i32
    "func.return"(%6) : (i32) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (vector<4xf32>) -> vector<4xf32>, sym_name = "floats"}> ({
  ^bb0(%arg0: vector<4xf32>):
    %0 = "arith.constant"() <{value = dense<5.000000e-01> : vector<4xf32>}> : () -> vector<4xf32>
    %1 = "arith.mulf"(%arg0, %0) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    %2 = "arith.negf"(%1) : (vector<4xf32>) -> vector<4xf32>
    %3 = "arith.cmpf"(%arg0, %arg0) <{predicate = 14 : i64}> : (vector<4xf32>, vector<4xf32>) -> vector<4xi1>
    %4 = "arith.select"(%3, %0, %2) : (vector<4xi1>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    "func.return"(%4) : (vector<4xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (i8) -> index, sym_name = "casts"}> ({
  ^bb0(%arg0: i8):
    %0 = "arith.extui"(%arg0) : (i8) -> i32
    %1 = "arith.sitofp"(%0) : (i32) -> f64
    %2 = "arith.truncf"(%1) : (f64) -> f32
    %3 = "arith.bitcast"(%2) : (f32) -> i32
    %4 = "arith.index_cast"(%3) : (i32) -> index
    "func.return"(%4) : (index) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (f32, i32) -> (), sym_name = "elementwise"}> ({
  ^bb0(%arg0: f32, %arg1: i32):
    %0 = "arith.addf"(%arg0, %arg0) : (f32, f32) -> f32
    %1 = "arith.andi"(%arg1, %arg1) : (i32, i32) -> i32
    %2 = "arith.divf"(%arg0, %arg0) : (f32, f32) -> f32
    %3 = "arith.divsi"(%arg1, %arg1) : (i32, i32) -> i32
    %4 = "arith.extf"(%arg0) : (f32) -> f64
    %5 = "arith.extsi"(%arg1) : (i32) -> i64
    %6 = "arith.fptosi"(%arg0) : (f32) -> i32
    %7 = "arith.fptoui"(%arg0) : (f32) -> i32
    %8 = "arith.index_castui"(%arg1) : (i32) -> index
    %9 = "arith.maximumf"(%arg0, %arg0) : (f32, f32) -> f32
    %10 = "arith.maxsi"(%arg1, %arg1) : (i32, i32) -> i32
    %11 = "arith.maxui"(%arg1, %arg1) : (i32, i32) -> i32
    %12 = "arith.minimumf"(%arg0, %arg0) : (f32, f32) -> f32
    %13 = "arith.minsi"(%arg1, %arg1) : (i32, i32) -> i32
    %14 = "arith.minui"(%arg1, %arg1) : (i32, i32) -> i32
    %15 = "arith.muli"(%arg1, %arg1) : (i32, i32) -> i32
    %16 = "arith.ori"(%arg1, %arg1) : (i32, i32) -> i32
    %17 = "arith.remf"(%arg0, %arg0) : (f32, f32) -> f32
    %18 = "arith.remsi"(%arg1, %arg1) : (i32, i32) -> i32
    %19 = "arith.remui"(%arg1, %arg1) : (i32, i32) -> i32
    %20 = "arith.shli"(%arg1, %arg1) : (i32, i32) -> i32
    %21 = "arith.shrui"(%arg1, %arg1) : (i32, i32) -> i32
    %22 = "arith.subf"(%arg0, %arg0) : (f32, f32) -> f32
    %23 = "arith.subi"(%arg1, %arg1) : (i32, i32) -> i32
    %24 = "arith.trunci"(%arg1) : (i32) -> i8
    %25 = "arith.uitofp"(%arg1) : (i32) -> f32
    %26 = "arith.xori"(%arg1, %arg1) : (i32, i32) -> i32
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
