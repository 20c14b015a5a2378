"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?xf32>, ui8) -> tensor<?xui32>, sym_name = "elementwise"}> ({
  ^bb0(%arg0: tensor<?xf32>, %arg1: ui8):
    %0 = "graph.add"(%arg0, %arg0) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %1 = "graph.fma"(%arg0, %arg0, %0) : (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %2 = "graph.not"(%arg1) : (ui8) -> ui8
    %3 = "graph.compare"(%arg0, %1) <{predicate = 2 : i64}> : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
    %4 = "graph.select"(%3, %arg0, %0) : (tensor<?xi1>, tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %5 = "graph.convert"(%4) : (tensor<?xf32>) -> tensor<?xbf16>
    %6 = "graph.bitcast"(%4) : (tensor<?xf32>) -> tensor<?xui32>
    "func.return"(%6) : (tensor<?xui32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?xf32>, f32) -> (), sym_name = "values"}> ({
  ^bb0(%arg0: tensor<?xf32>, %arg1: f32):
    %0 = "graph.constant"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %1 = "graph.opaque_constant"() <{value = 2.500000e+00 : f64}> : () -> f64
    %2 = "graph.dim"(%arg0) <{dimension = 0 : i64}> : (tensor<?xf32>) -> index
    %3 = "graph.iota"(%2) <{dimension = 0 : i64, sizes = array<i64: 1, 1, 2, 3, 0>}> : (index) -> tensor<?x3xi64>
    %4 = "graph.from_elements"(%arg1, %arg1) : (f32, f32) -> tensor<1x2xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x3xf32>, f32, index) -> (), sym_name = "layout"}> ({
  ^bb0(%arg0: tensor<2x3xf32>, %arg1: f32, %arg2: index):
    %0 = "graph.broadcast"(%arg1, %arg2) <{dimensions = array<i64>, sizes = array<i64: 0, 1, 1>}> : (f32, index) -> tensor<?xf32>
    %1 = "graph.broadcast"(%arg0, %arg2) <{dimensions = array<i64: 0, 2>, sizes = array<i64: 2, 0, 0, 1, 1, 3, 0>}> : (tensor<2x3xf32>, index) -> tensor<2x?x3xf32>
    %2 = "graph.reshape"(%arg0) <{sizes = array<i64: 6, 0>}> : (tensor<2x3xf32>) -> tensor<6xf32>
    %3 = "graph.transpose"(%arg0) <{permutation = array<i64: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %4 = "graph.reverse"(%arg0) <{dimensions = array<i64: 1>}> : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %5 = "graph.pad"(%2, %arg1) <{high = array<i64: 2>, interior = array<i64: 1>, low = array<i64: 1>}> : (tensor<6xf32>, f32) -> tensor<14xf32>
    %6 = "graph.concatenate"(%2, %0) <{dimension = 0 : i64}> : (tensor<6xf32>, tensor<?xf32>) -> tensor<?xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<8xf32>, index) -> (), sym_name = "slicing"}> ({
  ^bb0(%arg0: tensor<8xf32>, %arg1: index):
    %0 = "graph.slice"(%arg0) <{offsets = array<i64: 0, 0>, operandSegmentSizes = array<i32: 1, 0, 0>, sizes = array<i64: 4, 0>, strides = array<i64: 2>}> : (tensor<8xf32>) -> tensor<4xf32>
    %1 = "graph.slice"(%arg0, %arg1, %arg1) <{clamped, offsets = array<i64: -1, 1, 1>, operandSegmentSizes = array<i32: 1, 1, 1>, sizes = array<i64: 0, 1, 1>, strides = array<i64: 1>}> : (tensor<8xf32>, index, index) -> tensor<?xf32>
    %2 = "graph.update"(%arg0, %0, %arg1) <{clamped, offsets = array<i64: 0, 1, 1>, strides = array<i64: 1>}> : (tensor<8xf32>, tensor<4xf32>, index) -> tensor<8xf32>
    %3 = "graph.extract"(%arg0, %arg1) <{index = array<i64: 7, 1, -1>}> : (tensor<8xf32>, index) -> f32
    %4 = "graph.insert"(%arg0, %3, %arg1) <{index = array<i64: 0, 1, 1>}> : (tensor<8xf32>, f32, index) -> tensor<8xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<9x4xf32>, tensor<5xi32>) -> (), sym_name = "indexing"}> ({
  ^bb0(%arg0: tensor<9x4xf32>, %arg1: tensor<5xi32>):
    %0 = "graph.gather"(%arg0, %arg1) <{axes = array<i64: 0>, operandSegmentSizes = array<i32: 1, 1, 0>, sizes = array<i64: 1, 0, 4, 0>}> : (tensor<9x4xf32>, tensor<5xi32>) -> tensor<5x1x4xf32>
    %1 = "graph.scatter"(%arg0, %arg1, %0) <{axes = array<i64: 0>, operandSegmentSizes = array<i32: 1, 1, 1>}> ({
    ^bb0(%arg2: f32, %arg3: f32):
      %2 = "graph.add"(%arg2, %arg3) : (f32, f32) -> f32
      "graph.yield"(%2) : (f32) -> ()
    }) : (tensor<9x4xf32>, tensor<5xi32>, tensor<5x1x4xf32>) -> tensor<9x4xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<6xf32>, f32) -> (), sym_name = "reductions"}> ({
  ^bb0(%arg0: tensor<6xf32>, %arg1: f32):
    %0 = "graph.reduce"(%arg0, %arg1) <{dimensions = array<i64: 0>, operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg2: f32, %arg3: f32):
      %1 = "graph.add"(%arg2, %arg3) : (f32, f32) -> f32
      "graph.yield"(%1) : (f32) -> ()
    }) : (tensor<6xf32>, f32) -> tensor<f32>
    %2:2 = "graph.reduce"(%arg0, %arg0, %arg1, %arg1) <{dimensions = array<i64: 0>, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg4: f32, %arg5: f32, %arg6: f32, %arg7: f32):
      %3 = "graph.min"(%arg4, %arg6) : (f32, f32) -> f32
      "graph.yield"(%3, %arg7) : (f32, f32) -> ()
    }) : (tensor<6xf32>, tensor<6xf32>, f32, f32) -> (tensor<f32>, tensor<f32>)
    %4 = "graph.reduce_window"(%arg0, %arg1) <{dilations = array<i64: 1>, operandSegmentSizes = array<i32: 1, 1>, strides = array<i64: 2>, window = array<i64: 2>}> ({
    ^bb0(%arg8: f32, %arg9: f32):
      %5 = "graph.max"(%arg8, %arg9) : (f32, f32) -> f32
      "graph.yield"(%5) : (f32) -> ()
    }) : (tensor<6xf32>, f32) -> tensor<3xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x8x4xf32>, tensor<3x2x6xf32>) -> (), sym_name = "products"}> ({
  ^bb0(%arg0: tensor<2x8x4xf32>, %arg1: tensor<3x2x6xf32>):
    %0 = "graph.contract"(%arg0, %arg0) <{lhs_batch = array<i64: 0>, lhs_summed = array<i64: 1>, rhs_batch = array<i64: 0>, rhs_summed = array<i64: 1>}> : (tensor<2x8x4xf32>, tensor<2x8x4xf32>) -> tensor<2x4x4xf32>
    %1 = "graph.convolution"(%arg0, %arg1) <{dilations = array<i64: 1>, groups = 2 : i64, strides = array<i64: 2>}> : (tensor<2x8x4xf32>, tensor<3x2x6xf32>) -> tensor<2x3x6xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?x3x3xf32>, tensor<?x3x2xf32>) -> (), sym_name = "algorithms"}> ({
  ^bb0(%arg0: tensor<?x3x3xf32>, %arg1: tensor<?x3x2xf32>):
    %0 = "graph.cholesky"(%arg0) : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
    %1 = "graph.triangular_solve"(%0, %arg1) <{transposed, unit_diagonal, upper}> : (tensor<?x3x3xf32>, tensor<?x3x2xf32>) -> tensor<?x3x2xf32>
    %2:3 = "graph.lu"(%arg1) : (tensor<?x3x2xf32>) -> (tensor<?x3x2xf32>, tensor<?x2xi64>, tensor<?x3xi64>)
    %3 = "graph.sort"(%2#1) <{dimension = 1 : i64}> ({
    ^bb0(%arg2: i64, %arg3: i64):
      %4 = "graph.compare"(%arg2, %arg3) <{predicate = 2 : i64}> : (i64, i64) -> i1
      "graph.yield"(%4) : (i1) -> ()
    }) : (tensor<?x2xi64>) -> tensor<?x2xi64>
    %5 = "graph.arg_sort"(%3) <{count = array<i64: 1, 0>}> : (tensor<?x2xi64>) -> tensor<?x1xi64>
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (f32, i32) -> (), sym_name = "elementwise"}> ({
  ^bb0(%arg0: f32, %arg1: i32):
    %0 = "graph.and"(%arg1, %arg1) : (i32, i32) -> i32
    %1 = "graph.atan2"(%arg0, %arg0) : (f32, f32) -> f32
    %2 = "graph.cbrt"(%arg0) : (f32) -> f32
    %3 = "graph.ceil"(%arg0) : (f32) -> f32
    %4 = "graph.copy_sign"(%arg0, %arg0) : (f32, f32) -> f32
    %5 = "graph.cos"(%arg0) : (f32) -> f32
    %6 = "graph.div"(%arg0, %arg0) : (f32, f32) -> f32
    %7 = "graph.erf"(%arg0) : (f32) -> f32
    %8 = "graph.erfc"(%arg0) : (f32) -> f32
    %9 = "graph.exp"(%arg0) : (f32) -> f32
    %10 = "graph.expm1"(%arg0) : (f32) -> f32
    %11 = "graph.floor"(%arg0) : (f32) -> f32
    %12 = "graph.leading_zeros"(%arg1) : (i32) -> i32
    %13 = "graph.log"(%arg0) : (f32) -> f32
    %14 = "graph.log1p"(%arg0) : (f32) -> f32
    %15 = "graph.logistic"(%arg0) : (f32) -> f32
    %16 = "graph.mul"(%arg0, %arg0) : (f32, f32) -> f32
    %17 = "graph.or"(%arg1, %arg1) : (i32, i32) -> i32
    %18 = "graph.popcount"(%arg1) : (i32) -> i32
    %19 = "graph.pow"(%arg0, %arg0) : (f32, f32) -> f32
    %20 = "graph.rem"(%arg0, %arg0) : (f32, f32) -> f32
    %21 = "graph.round"(%arg0) : (f32) -> f32
    %22 = "graph.round_even"(%arg0) : (f32) -> f32
    %23 = "graph.rsqrt"(%arg0) : (f32) -> f32
    %24 = "graph.shift_left"(%arg1, %arg1) : (i32, i32) -> i32
    %25 = "graph.shift_right_arithmetic"(%arg1, %arg1) : (i32, i32) -> i32
    %26 = "graph.shift_right_logical"(%arg1, %arg1) : (i32, i32) -> i32
    %27 = "graph.sign"(%arg0) : (f32) -> f32
    %28 = "graph.sin"(%arg0) : (f32) -> f32
    %29 = "graph.sqrt"(%arg0) : (f32) -> f32
    %30 = "graph.sub"(%arg0, %arg0) : (f32, f32) -> f32
    %31 = "graph.tan"(%arg0) : (f32) -> f32
    %32 = "graph.tanh"(%arg0) : (f32) -> f32
    %33 = "graph.trunc"(%arg0) : (f32) -> f32
    %34 = "graph.xor"(%arg1, %arg1) : (i32, i32) -> i32
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<3x?xf32>, f32) -> (), sym_name = "rounding"}> ({
  ^bb0(%arg0: tensor<3x?xf32>, %arg1: f32):
    %0 = "graph.barrier"(%arg0) : (tensor<3x?xf32>) -> tensor<3x?xf32>
    %1 = "graph.running_sum"(%0, %arg1) <{dimension = 1 : i64}> : (tensor<3x?xf32>, f32) -> tensor<3x?xf32>
    %2 = "graph.running_sum"(%1, %arg1) <{backward, dimension = 0 : i64}> : (tensor<3x?xf32>, f32) -> tensor<3x?xf32>
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
