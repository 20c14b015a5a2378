"builtin.module"() ({
  "func.func"() <{function_type = (tensor<?x4xf32>, index, f32) -> (), sym_name = "on_tensors"}> ({
  ^bb0(%arg0: tensor<?x4xf32>, %arg1: index, %arg2: f32):
    %0 = "structured.empty"(%arg1) <{sizes = array<i64: 0, 1, 1, 4, 0>}> : (index) -> tensor<?x4xf32>
    %1:2 = "structured.generate"(%arg2, %arg1) <{operandSegmentSizes = array<i32: 1, 1>, ordered, reduced = array<i64: 1>, sizes = array<i64: 0, 1, 1, 4, 0>}> ({
    ^bb0(%arg3: index, %arg4: index):
      %2 = "graph.extract"(%arg0, %arg3, %arg4) <{index = array<i64: 0, 1, 1, 0, 1, 1>}> : (tensor<?x4xf32>, index, index) -> f32
      "graph.yield"(%2, %2) : (f32, f32) -> ()
    }, {
    ^bb0(%arg5: f32, %arg6: f32):
      %3 = "graph.add"(%arg5, %arg6) : (f32, f32) -> f32
      "graph.yield"(%3) : (f32) -> ()
    }) : (f32, index) -> (tensor<?xf32>, tensor<?x4xf32>)
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (memref<3x4xf32>, memref<4xf32>, f32) -> (), sym_name = "on_buffers"}> ({
  ^bb0(%arg0: memref<3x4xf32>, %arg1: memref<4xf32>, %arg2: f32):
    "structured.nest"() <{operandSegmentSizes = array<i32: 0, 0, 0>, reduced = array<i64>, sizes = array<i64: 4, 0>}> ({
    ^bb0(%arg3: index):
      "buffer.store"(%arg2, %arg1, %arg3) <{index = array<i64: 0, 1, 1>}> : (f32, memref<4xf32>, index) -> ()
      "graph.yield"() : () -> ()
    }) : () -> ()
    "structured.nest"(%arg2, %arg1) <{operandSegmentSizes = array<i32: 1, 1, 0>, reduced = array<i64: 0>, sizes = array<i64: 3, 0, 4, 0>}> ({
    ^bb0(%arg4: index, %arg5: index):
      %0 = "buffer.load"(%arg0, %arg4, %arg5) <{index = array<i64: 0, 1, 1, 0, 1, 1>}> : (memref<3x4xf32>, index, index) -> f32
      "graph.yield"(%0) : (f32) -> ()
    }, {
    ^bb0(%arg6: f32, %arg7: f32):
      %1 = "graph.add"(%arg6, %arg7) : (f32, f32) -> f32
      "graph.yield"(%1) : (f32) -> ()
    }) : (f32, memref<4xf32>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (i32) -> tensor<?xi32>, sym_name = "appends"}> ({
  ^bb0(%arg0: i32):
    %0 = "graph.constant"() <{value = 1 : index}> : () -> index
    %1 = "graph.constant"() <{value = 4 : index}> : () -> index
    %2 = "structured.empty"(%0) <{sizes = array<i64: 0, 1, 1>}> : (index) -> tensor<?xi32>
    %3 = "scan.while"(%2) ({
    ^bb0(%arg1: tensor<?xi32>):
      %4 = "graph.dim"(%arg1) <{dimension = 0 : i64}> : (tensor<?xi32>) -> index
      %5 = "graph.compare"(%4, %1) <{predicate = 2 : i64}> : (index, index) -> i1
      "scan.yield"(%5) : (i1) -> ()
    }, {
    ^bb0(%arg2: tensor<?xi32>):
      %6 = "graph.dim"(%arg2) <{dimension = 0 : i64}> : (tensor<?xi32>) -> index
      %7 = "graph.insert"(%arg2, %arg0, %6) <{index = array<i64: -1, 1, 1>}> : (tensor<?xi32>, i32, index) -> tensor<?xi32>
      %8 = "graph.add"(%6, %0) : (index, index) -> index
      %9 = "structured.resize"(%7, %8) : (tensor<?xi32>, index) -> tensor<?xi32>
      "scan.yield"(%9) : (tensor<?xi32>) -> ()
    }) : (tensor<?xi32>) -> tensor<?xi32>
    %10 = "graph.constant"() <{value = 3 : index}> : () -> index
    %11 = "structured.resize"(%3, %10) : (tensor<?xi32>, index) -> tensor<?xi32>
    "func.return"(%11) : (tensor<?xi32>) -> ()
  }) : () -> ()
}) : () -> ()
