"builtin.module"() ({
  "func.func"() <{function_type = (memref<9xf32>, memref<9xf32>, memref<5xi32>, memref<5x1xf32>, i1) -> (), sym_name = "f"}> ({
  ^bb0(%arg0: memref<9xf32>, %arg1: memref<9xf32>, %arg2: memref<5xi32>, %arg3: memref<5x1xf32>, %arg4: i1):
    "buffer.sort"(%arg0, %arg1) <{dimension = 0 : i64, operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg5: f32, %arg6: f32):
      %0 = "graph.compare"(%arg5, %arg6) <{predicate = 2 : i64}> : (f32, f32) -> i1
      "graph.yield"(%0) : (i1) -> ()
    }) : (memref<9xf32>, memref<9xf32>) -> ()
    "buffer.scatter"(%arg0, %arg2, %arg3) <{axes = array<i64: 0>, operandSegmentSizes = array<i32: 1, 1, 1>}> ({
    ^bb0(%arg7: f32, %arg8: f32):
      %1 = "graph.add"(%arg7, %arg8) : (f32, f32) -> f32
      "graph.yield"(%1) : (f32) -> ()
    }) : (memref<9xf32>, memref<5xi32>, memref<5x1xf32>) -> ()
    %2 = "kernel.ballot"(%arg4) : (i1) -> i32
    "kernel.atomic"(%2, %arg2) <{index = array<i64: 1, 0>, operation = 5 : i64}> : (i32, memref<5xi32>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
