"builtin.module"() ({
  "func.func"() <{function_type = (memref<i8>, memref<i8>, index, index, index) -> (), sym_name = "main.task0"}> ({
  ^bb0(%arg0: memref<i8>, %arg1: memref<i8>, %arg2: index, %arg3: index, %arg4: index):
    %0 = "abi.load"(%arg0) <{offset = 0 : i64}> : (memref<i8>) -> memref<i8>
    "abi.enter"(%0) : (memref<i8>) -> ()
    %1 = "abi.load"(%arg0) <{offset = 8 : i64}> : (memref<i8>) -> memref<i8>
    %2 = "abi.load"(%arg0) <{offset = 16 : i64}> : (memref<i8>) -> index
    %3 = "abi.buffer"(%1, %2) <{offset = 0 : i64}> : (memref<i8>, index) -> memref<?xf32>
    %4 = "abi.load"(%arg0) <{offset = 24 : i64}> : (memref<i8>) -> memref<i8>
    %5 = "abi.load"(%arg0) <{offset = 32 : i64}> : (memref<i8>) -> index
    %6 = "abi.buffer"(%4, %5) <{offset = 0 : i64}> : (memref<i8>, index) -> memref<?xf32>
    "scan.for"(%arg3, %arg4) <{bounds = array<i64: 0, 1, 1, 0, 1, 1>, operandSegmentSizes = array<i32: 0, 2>, step = 1 : i64}> ({
    ^bb0(%arg5: index):
      %7 = "buffer.load"(%3, %arg5) <{index = array<i64: 0, 1, 1>}> : (memref<?xf32>, index) -> f32
      "buffer.store"(%7, %6, %arg5) <{index = array<i64: 0, 1, 1>}> : (f32, memref<?xf32>, index) -> ()
      "scan.yield"() : () -> ()
    }) : (index, index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<i8>) -> (), sym_name = "main"}> ({
  ^bb0(%arg0: memref<i8>):
    %0 = "arith.constant"() <{value = true}> : () -> i1
    %1 = "arith.constant"() <{value = 4 : index}> : () -> index
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    "abi.enter"(%arg0) : (memref<i8>) -> ()
    %3 = "abi.get_slot"() <{slot = 3 : i64}> : () -> memref<i8>
    %4 = "abi.get_slot"() <{slot = 4 : i64}> : () -> index
    %5 = "abi.buffer"(%3, %4) <{offset = 0 : i64}> : (memref<i8>, index) -> memref<?xf32>
    %6 = "buffer.dim"(%5) <{dimension = 0 : i64}> : (memref<?xf32>) -> index
    %7 = "abi.get_slot"() <{slot = 2 : i64}> : () -> memref<i8>
    %8 = "abi.is_clear"(%7) : (memref<i8>) -> i1
    "abi.check"(%8) <{status = 1 : i64}> : (i1) -> ()
    %9 = "abi.index"(%6) <{expression = array<i64: 0, 1, 2>}> : (index) -> index
    %10 = "abi.product_fits"(%1, %9) : (index, index) -> i1
    %11 = "arith.andi"(%0, %10) : (i1, i1) -> i1
    %12 = "arith.muli"(%1, %9) : (index, index) -> index
    %13 = "arith.ori"(%2, %9) : (index, index) -> index
    %14 = "arith.cmpi"(%13, %2) <{predicate = 5 : i64}> : (index, index) -> i1
    "abi.check"(%14) <{status = 2 : i64}> : (i1) -> ()
    "abi.check"(%11) <{status = 3 : i64}> : (i1) -> ()
    %15 = "abi.get_slot"() <{slot = 0 : i64}> : () -> memref<i8>
    %16 = "abi.call"(%15, %2, %12) <{slot = 7 : i64}> : (memref<i8>, index, index) -> memref<i8>
    "abi.check"(%16) <{status = 4 : i64}> : (memref<i8>) -> ()
    %17 = "abi.buffer"(%16, %9) <{offset = 0 : i64}> : (memref<i8>, index) -> memref<?xf32>
    %18 = "buffer.dim"(%5) <{dimension = 0 : i64}> : (memref<?xf32>) -> index
    %19 = "buffer.dim"(%17) <{dimension = 0 : i64}> : (memref<?xf32>) -> index
    %20 = "abi.get_slot"() <{slot = 0 : i64}> : () -> memref<i8>
    %21 = "abi.task"() <{number = 0 : i64}> : () -> memref<i8>
    %22 = "abi.array"(%arg0, %5, %18, %17, %19) <{stride = 8 : i64}> : (memref<i8>, memref<?xf32>, index, memref<?xf32>, index) -> memref<i8>
    %23 = "abi.call"(%20, %21, %22, %6) <{slot = 8 : i64}> : (memref<i8>, memref<i8>, memref<i8>, index) -> i32
    "abi.propagate"(%23) : (i32) -> ()
    %24 = "buffer.dim"(%17) <{dimension = 0 : i64}> : (memref<?xf32>) -> index
    "abi.set_slot"(%17) <{slot = 5 : i64}> : (memref<?xf32>) -> ()
    "abi.set_slot"(%24) <{slot = 6 : i64}> : (index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
