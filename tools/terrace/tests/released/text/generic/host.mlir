"builtin.module"() ({
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "hosted"}> ({
  ^bb0(%arg0: tensor<f32>):
    %0 = "host.apply"(%arg0) <{function = "log"}> : (tensor<f32>) -> tensor<f32>
    "func.return"(%0) : (tensor<f32>) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = () -> (), sym_name = "looped"}> ({
    "scan.for"() <{bounds = array<i64: 0, 0, 3, 0>, operandSegmentSizes = array<i32: 0, 0>, step = 1 : i64}> ({
    ^bb0(%arg0: index):
      "host.call"() <{function = "tick"}> : () -> ()
      "scan.yield"() : () -> ()
    }) : () -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (i1) -> (), sym_name = "main"}> ({
  ^bb0(%arg0: i1):
    %0 = "scan.while"(%arg0) ({
    ^bb0(%arg1: i1):
      "scan.yield"(%arg1) : (i1) -> ()
    }, {
    ^bb0(%arg2: i1):
      %1 = "host.may_continue"() : () -> i1
      "scan.assert"(%1) <{message = "the call was cancelled"}> : (i1) -> ()
      "scan.yield"(%arg2) : (i1) -> ()
    }) : (i1) -> i1
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (memref<4xf32>) -> memref<4xf32>, sym_name = "main"}> ({
  ^bb0(%arg0: memref<4xf32>):
    %0 = "host.invoke"(%arg0) <{callee = @host0}> : (memref<4xf32>) -> memref<4xf32>
    %1 = "buffer.alloc"() <{sizes = array<i64: 4, 0>}> : () -> memref<4xf32>
    "buffer.copy"(%0, %1) : (memref<4xf32>, memref<4xf32>) -> ()
    "func.return"(%1) : (memref<4xf32>) -> ()
  }) : () -> ()
  "host.func"() <{sym_name = "host0"}> ({
  ^bb0(%arg0: tensor<4xf32>):
    %0 = "host.apply"(%arg0) <{function = "f"}> : (tensor<4xf32>) -> tensor<4xf32>
    "scan.yield"(%0) : (tensor<4xf32>) -> ()
  }) : () -> ()
}) : () -> ()
