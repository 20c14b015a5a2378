"builtin.module"() ({
  "buffer.global"() <{initial = dense<0> : tensor<2xi64>, sym_name = "counts"}> : () -> ()
  "func.func"() <{function_type = (index) -> memref<4xf32>, sym_name = "storage"}> ({
  ^bb0(%arg0: index):
    %0 = "buffer.alloc"(%arg0) <{sizes = array<i64: 0, 1, 1, 2, 0>}> : (index) -> memref<?x2xf32>
    %1 = "buffer.constant"() <{value = dense<[1, 2]> : tensor<2xi8>}> : () -> memref<2xi8>
    %2 = "buffer.get_global"() <{global = @counts}> : () -> memref<2xi64>
    %3 = "buffer.arena"() : () -> memref<128xi8>
    %4 = "buffer.view"(%3) <{offset = array<i64: 64, 0>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (memref<128xi8>) -> memref<16xf32>
    %5 = "buffer.output"() <{position = 0 : i64}> : () -> memref<4xf32>
    "func.return"(%5) : (memref<4xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?x8xf32>, index) -> (), sym_name = "views"}> ({
  ^bb0(%arg0: memref<?x8xf32>, %arg1: index):
    %0 = "buffer.dim"(%arg0) <{dimension = 0 : i64}> : (memref<?x8xf32>) -> index
    %1 = "buffer.subview"(%arg0, %arg1) <{offsets = array<i64: 0, 1, 1, 1, 0>, operandSegmentSizes = array<i32: 1, 1, 0>, sizes = array<i64: 2, 0, 3, 0>, strides = array<i64: 1, 2>}> : (memref<?x8xf32>, index) -> memref<2x3xf32, strided<[8, 2], offset: ?>>
    %2 = "buffer.reshape"(%arg0, %0) <{sizes = array<i64: 0, 1, 8>}> : (memref<?x8xf32>, index) -> memref<?xf32>
    %3 = "buffer.flatten"(%arg0, %arg1) <{offset = array<i64: 0, 1, 8>}> : (memref<?x8xf32>, index) -> memref<?xf32>
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<8xf32>, memref<8xf32>, index) -> (), sym_name = "accesses"}> ({
  ^bb0(%arg0: memref<8xf32>, %arg1: memref<8xf32>, %arg2: index):
    %0 = "buffer.load"(%arg0, %arg2) <{index = array<i64: 0, 1, 1>}> : (memref<8xf32>, index) -> f32
    %1 = "buffer.load"(%arg0, %arg2) <{index = array<i64: 4, 1, 1>}> : (memref<8xf32>, index) -> vector<4xi32>
    "buffer.store"(%1, %arg1) <{index = array<i64: 0, 0>}> : (vector<4xi32>, memref<8xf32>) -> ()
    "buffer.copy"(%arg0, %arg1) : (memref<8xf32>, memref<8xf32>) -> ()
    "buffer.contract"(%arg0, %arg0, %arg1) <{lhs_strides = array<i64: 4, 0, 1, 0>, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0>, output_strides = array<i64: 1, 0, 0, 0>, rhs_strides = array<i64: 0, 0, 1, 0>, sizes = array<i64: 2, 0, 4, 0>}> : (memref<8xf32>, memref<8xf32>, memref<8xf32>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<?xi8>, index) -> memref<2x?xf32>, sym_name = "dynamic_storage"}> ({
  ^bb0(%arg0: memref<?xi8>, %arg1: index):
    %0 = "buffer.view"(%arg0, %arg1, %arg1, %arg1) <{offset = array<i64: 0, 1, 64>, operandSegmentSizes = array<i32: 1, 2, 1>}> : (memref<?xi8>, index, index, index) -> memref<?x3x?xf32>
    %1 = "buffer.output"(%arg1) <{position = 0 : i64}> : (index) -> memref<2x?xf32>
    "func.return"(%1) : (memref<2x?xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "assignments"}> ({
    %0 = "buffer.read_global"() <{global = @counts}> : () -> tensor<2xi64>
    "buffer.write_global"(%0) <{global = @counts}> : (tensor<2xi64>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (memref<64xf32>) -> memref<64xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: memref<64xf32>):
    %0 = "buffer.alloc"() <{sizes = array<i64: 64, 0>}> : () -> memref<64xf32>
    %1 = "buffer.alloc"() <{sizes = array<i64: 64, 0>}> : () -> memref<64xf32>
    "host.probe"() <{kernel = 0 : i64}> : () -> ()
    "structured.nest"() <{operandSegmentSizes = array<i32: 0, 0, 0>, reduced = array<i64>, sizes = array<i64: 64, 0>}> ({
    ^bb0(%arg1: index):
      %2 = "buffer.load"(%arg0, %arg1) <{index = array<i64: 0, 1, 1>}> : (memref<64xf32>, index) -> f32
      "buffer.store"(%2, %1, %arg1) <{index = array<i64: 0, 1, 1>}> : (f32, memref<64xf32>, index) -> ()
      "graph.yield"() : () -> ()
    }) : () -> ()
    "host.probe"() <{ends, kernel = 0 : i64}> : () -> ()
    "buffer.apply"(%1) <{count = array<i64: 64, 0>, function = 0 : i64}> : (memref<64xf32>) -> ()
    "host.probe"() <{kernel = 1 : i64}> : () -> ()
    "structured.nest"() <{operandSegmentSizes = array<i32: 0, 0, 0>, reduced = array<i64>, sizes = array<i64: 64, 0>}> ({
    ^bb0(%arg2: index):
      %3 = "buffer.load"(%1, %arg2) <{index = array<i64: 0, 1, 1>}> : (memref<64xf32>, index) -> f32
      "buffer.store"(%3, %0, %arg2) <{index = array<i64: 0, 1, 1>}> : (f32, memref<64xf32>, index) -> ()
      "graph.yield"() : () -> ()
    }) : () -> ()
    "host.probe"() <{ends, kernel = 1 : i64}> : () -> ()
    "func.return"(%0) : (memref<64xf32>) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (memref<64x64xf32>) -> memref<64x64xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: memref<64x64xf32>):
    %0 = "buffer.alloc"() <{sizes = array<i64: 64, 0, 64, 0>}> : () -> memref<64x64xf32>
    %1 = "buffer.alloc"() <{sizes = array<i64: 768, 0>}> : () -> memref<768xi8>
    "buffer.call"(%arg0, %0, %1) <{meaning = @host0, operandSegmentSizes = array<i32: 1, 2, 0>, parameters = array<i64: 1, 0, 64, 0, 768, 0>, routine = "cholesky_f32"}> : (memref<64x64xf32>, memref<64x64xf32>, memref<768xi8>) -> ()
    "func.return"(%0) : (memref<64x64xf32>) -> ()
  }) : () -> ()
  "host.func"() <{sym_name = "host0"}> ({
  ^bb0(%arg0: tensor<64x64xf32>):
    %0 = "graph.cholesky"(%arg0) : (tensor<64x64xf32>) -> tensor<64x64xf32>
    "scan.yield"(%0) : (tensor<64x64xf32>) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (memref<f32>, memref<i1>) -> memref<?xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: memref<f32>, %arg1: memref<i1>):
    %0 = "arith.constant"() <{value = 2 : index}> : () -> index
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %2 = "arith.constant"() <{value = false}> : () -> i1
    %3 = "arith.constant"() <{value = 0 : index}> : () -> index
    %4 = "arith.constant"() <{value = 16 : index}> : () -> index
    %5 = "buffer.load"(%arg1) <{index = array<i64>}> : (memref<i1>) -> i1
    %6 = "buffer.alloc"(%4) <{sizes = array<i64: 0, 1, 1>}> : (index) -> memref<?xf32>
    %7 = "buffer.alloc"() <{sizes = array<i64>}> : () -> memref<f32>
    "buffer.copy"(%arg0, %7) : (memref<f32>, memref<f32>) -> ()
    %8:3 = "scan.while"(%3, %2, %6) ({
    ^bb0(%arg2: index, %arg3: i1, %arg4: memref<?xf32>):
      %9 = "graph.not"(%arg3) : (i1) -> i1
      "scan.yield"(%9) : (i1) -> ()
    }, {
    ^bb0(%arg5: index, %arg6: i1, %arg7: memref<?xf32>):
      %10 = "buffer.dim"(%arg7) <{dimension = 0 : i64}> : (memref<?xf32>) -> index
      %11:2 = "scan.while"(%arg5, %arg6) ({
      ^bb0(%arg8: index, %arg9: i1):
        %12 = "graph.not"(%arg9) : (i1) -> i1
        %13 = "graph.compare"(%arg8, %10) <{predicate = 2 : i64}> : (index, index) -> i1
        %14 = "graph.and"(%12, %13) : (i1, i1) -> i1
        "scan.yield"(%14) : (i1) -> ()
      }, {
      ^bb0(%arg10: index, %arg11: i1):
        %15 = "buffer.reshape"(%7) <{sizes = array<i64: 1, 0>}> : (memref<f32>) -> memref<1xf32>
        %16 = "buffer.subview"(%arg7, %arg10) <{offsets = array<i64: 0, 1, 1>, operandSegmentSizes = array<i32: 1, 1, 0>, sizes = array<i64: 1, 0>, strides = array<i64: 1>}> : (memref<?xf32>, index) -> memref<1xf32>
        "buffer.copy"(%15, %16) : (memref<1xf32>, memref<1xf32>) -> ()
        %17 = "graph.add"(%arg10, %1) : (index, index) -> index
        "scan.yield"(%17, %5) : (index, i1) -> ()
      }) : (index, i1) -> (index, i1)
      %18 = "graph.mul"(%10, %0) : (index, index) -> index
      %19 = "graph.select"(%11#1, %11#0, %18) : (i1, index, index) -> index
      %20 = "buffer.resize"(%arg7, %19) : (memref<?xf32>, index) -> memref<?xf32>
      "scan.yield"(%11#0, %11#1, %20) : (index, i1, memref<?xf32>) -> ()
    }) : (index, i1, memref<?xf32>) -> (index, i1, memref<?xf32>)
    %21 = "buffer.dim"(%8#2) <{dimension = 0 : i64}> : (memref<?xf32>) -> index
    %22 = "buffer.alloc"(%21) <{sizes = array<i64: 0, 1, 1>}> : (index) -> memref<?xf32>
    "buffer.copy"(%8#2, %22) : (memref<?xf32>, memref<?xf32>) -> ()
    "func.return"(%22) : (memref<?xf32>) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<64x64xf32>) -> tensor<64x64xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: tensor<64x64xf32>):
    %0 = "buffer.routine"(%arg0) <{meaning = @host0, operandSegmentSizes = array<i32: 1, 0, 0, 0>, parameters = array<i64: 1, 0, 64, 0, 768, 0>, routine = "cholesky_f32", scratch_bytes = array<i64: 768, 0>, sizes = array<i64: 64, 0, 64, 0>}> : (tensor<64x64xf32>) -> tensor<64x64xf32>
    "func.return"(%0) : (tensor<64x64xf32>) -> ()
  }) : () -> ()
  "host.func"() <{sym_name = "host0"}> ({
  ^bb0(%arg0: tensor<64x64xf32>):
    %0 = "graph.cholesky"(%arg0) : (tensor<64x64xf32>) -> tensor<64x64xf32>
    "scan.yield"(%0) : (tensor<64x64xf32>) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (memref<?xf32>, index, index) -> (), sym_name = "masked"}> ({
  ^bb0(%arg0: memref<?xf32>, %arg1: index, %arg2: index):
    %0 = "buffer.load_first"(%arg0, %arg2, %arg1) <{index = array<i64: 0, 1, 1>}> : (memref<?xf32>, index, index) -> vector<16xf32>
    "buffer.store_first"(%0, %arg0, %arg2, %arg1) <{index = array<i64: 1, 1, 1>}> : (vector<16xf32>, memref<?xf32>, index, index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
