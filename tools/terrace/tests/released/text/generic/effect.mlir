"builtin.module"() ({
  "func.func"() <{function_type = (!effect.token, tensor<2xf32>) -> (tensor<f32>, !effect.token), sym_name = "shout", sym_visibility = "private"}> ({
  ^bb0(%arg0: !effect.token, %arg1: tensor<2xf32>):
    %0 = "effect.print"(%arg1, %arg0) <{label = "shout", operandSegmentSizes = array<i32: 1, 1>}> : (tensor<2xf32>, !effect.token) -> !effect.token
    %1 = "graph.contract"(%arg1, %arg1) <{lhs_batch = array<i64>, lhs_summed = array<i64: 0>, rhs_batch = array<i64>, rhs_summed = array<i64: 0>}> : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
    "func.return"(%1, %0) : (tensor<f32>, !effect.token) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {terrace.name = "x"}], function_type = (!effect.token, tensor<2xf32>) -> (!effect.token, tensor<2xf32>), res_attrs = [{}, {terrace.name = "slope"}], sym_name = "main"}> ({
  ^bb0(%arg0: !effect.token, %arg1: tensor<2xf32>):
    %0 = "effect.start"() : () -> !effect.token
    %1 = "effect.rank"() : () -> index
    %2 = "effect.ranks"() : () -> index
    %3 = "effect.send"(%arg1, %1, %0) <{tag = 7 : i64}> : (tensor<2xf32>, index, !effect.token) -> !effect.token
    %4:2 = "effect.receive"(%1, %3) <{tag = 7 : i64, value_type = tensor<?xf32>}> : (index, !effect.token) -> (tensor<?xf32>, !effect.token)
    %5:2 = "effect.all_reduce"(%4#0, %4#1) <{reduction = 3 : i64}> : (tensor<?xf32>, !effect.token) -> (tensor<?xf32>, !effect.token)
    %6 = "effect.all_gather"(%5#0) : (tensor<?xf32>) -> tensor<?x?xf32>
    %7:2 = "effect.broadcast"(%6, %1, %5#1) : (tensor<?x?xf32>, index, !effect.token) -> (tensor<?x?xf32>, !effect.token)
    %8 = "effect.print"(%7#0, %arg1, %7#1) <{label = "all", operandSegmentSizes = array<i32: 2, 1>}> : (tensor<?x?xf32>, tensor<2xf32>, !effect.token) -> !effect.token
    %9:2 = "scan.scan"(%8, %arg1) <{operandSegmentSizes = array<i32: 0, 2, 0, 0>, sequence_access = [], state_access = [{}, {}], steps = array<i64: 2, 0>, trace_access = []}> ({
    ^bb0(%arg2: index, %arg3: !effect.token, %arg4: tensor<2xf32>):
      %10 = "effect.print"(%arg3) <{label = "step", operandSegmentSizes = array<i32: 0, 1>}> : (!effect.token) -> !effect.token
      "scan.next"(%10, %arg4) <{operandSegmentSizes = array<i32: 2, 0, 0>}> : (!effect.token, tensor<2xf32>) -> ()
    }) : (!effect.token, tensor<2xf32>) -> (!effect.token, tensor<2xf32>)
    %11 = "graph.compare"(%2, %1) <{predicate = 2 : i64}> : (index, index) -> i1
    %12 = "scan.if"(%11) ({
      "scan.yield"(%9#0) : (!effect.token) -> ()
    }, {
      %13 = "effect.print"(%9#0) <{label = "one rank", operandSegmentSizes = array<i32: 0, 1>}> : (!effect.token) -> !effect.token
      "scan.yield"(%13) : (!effect.token) -> ()
    }) : (i1) -> !effect.token
    %14:3 = "autodiff.reverse"(%12, %9#1) <{callee = @shout, operandSegmentSizes = array<i32: 2, 0>, wrt = array<i64: 1>}> : (!effect.token, tensor<2xf32>) -> (tensor<f32>, !effect.token, tensor<2xf32>)
    "func.return"(%14#1, %14#2) : (!effect.token, tensor<2xf32>) -> ()
  }) : () -> ()
}) : () -> ()
