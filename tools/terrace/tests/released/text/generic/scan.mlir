"builtin.module"() ({
  "func.func"() <{function_type = (i1, index, f32) -> f32, sym_name = "branches"}> ({
  ^bb0(%arg0: i1, %arg1: index, %arg2: f32):
    "scan.if"(%arg0) ({
      "scan.assert"(%arg0) <{message = "it \22holds\22"}> : (i1) -> ()
      "scan.yield"() : () -> ()
    }, {
      "scan.yield"() : () -> ()
    }) : (i1) -> ()
    %0 = "scan.if"(%arg0) ({
      "scan.yield"(%arg2) : (f32) -> ()
    }, {
      %1 = "graph.neg"(%arg2) : (f32) -> f32
      "scan.yield"(%1) : (f32) -> ()
    }) : (i1) -> f32
    %2 = "scan.switch"(%arg1) ({
      "scan.yield"(%arg2) : (f32) -> ()
    }, {
      "scan.yield"(%0) : (f32) -> ()
    }) : (index) -> f32
    "func.return"(%2) : (f32) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (index, f32, i1) -> f32, sym_name = "loops"}> ({
  ^bb0(%arg0: index, %arg1: f32, %arg2: i1):
    %0:2 = "scan.for"(%arg1, %arg1, %arg0) <{bounds = array<i64: 1, 0, -1, 1, 1>, operandSegmentSizes = array<i32: 2, 1>, step = 2 : i64}> ({
    ^bb0(%arg3: index, %arg4: f32, %arg5: f32):
      "scan.yield"(%arg5, %arg4) : (f32, f32) -> ()
    }) : (f32, f32, index) -> (f32, f32)
    %1 = "scan.while"(%0#1) ({
    ^bb0(%arg6: f32):
      "scan.yield"(%arg2) : (i1) -> ()
    }, {
    ^bb0(%arg7: f32):
      "scan.yield"(%arg7) : (f32) -> ()
    }) : (f32) -> f32
    "scan.parallel"(%arg0) <{count = array<i64: 0, 1, 2>}> ({
    ^bb0(%arg8: index):
      "scan.yield"() : () -> ()
    }) : (index) -> ()
    "func.return"(%1) : (f32) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<9xf32>, tensor<2xf32>) -> (), sym_name = "taps"}> ({
  ^bb0(%arg0: tensor<9xf32>, %arg1: tensor<2xf32>):
    %0:2 = "scan.scan"(%arg0, %arg1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>, sequence_access = [{backward, taps = array<i64: -1, 1>}], state_access = [{taps = array<i64: -1, -2>}], steps = array<i64: 7, 0>, trace_access = [{backward}]}> ({
    ^bb0(%arg2: index, %arg3: tensor<f32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>):
      "scan.next"(%arg3, %arg6) <{operandSegmentSizes = array<i32: 1, 1, 0>}> : (tensor<f32>, tensor<f32>) -> ()
    }) : (tensor<9xf32>, tensor<2xf32>) -> (tensor<2xf32>, tensor<7xf32>)
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<?xf32>, index, i1) -> (), sym_name = "until"}> ({
  ^bb0(%arg0: tensor<?xf32>, %arg1: index, %arg2: i1):
    %0:2 = "scan.scan"(%arg0, %arg1) <{operandSegmentSizes = array<i32: 0, 1, 1, 0>, sequence_access = [], state_access = [{}], steps = array<i64>, trace_access = [{}]}> ({
    ^bb0(%arg3: index, %arg4: tensor<?xf32>):
      "scan.next"(%arg4, %arg4, %arg2) <{operandSegmentSizes = array<i32: 1, 1, 1>}> : (tensor<?xf32>, tensor<?xf32>, i1) -> ()
    }) : (tensor<?xf32>, index) -> (tensor<?xf32>, tensor<?x?xf32>)
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
