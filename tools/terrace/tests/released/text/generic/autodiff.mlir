"builtin.module"() ({
  "func.func"() <{function_type = (f32, i32, f32) -> (), sym_name = "requests"}> ({
  ^bb0(%arg0: f32, %arg1: i32, %arg2: f32):
    %0:2 = "autodiff.reverse"(%arg0, %arg1) <{callee = @f, operandSegmentSizes = array<i32: 2, 0>, wrt = array<i64: 0>}> : (f32, i32) -> (f32, f32)
    %1:2 = "autodiff.reverse"(%arg0, %arg1) <{callee = @f, checkpoint, operandSegmentSizes = array<i32: 2, 0>, wrt = array<i64: 0>}> : (f32, i32) -> (f32, f32)
    %2:2 = "autodiff.reverse"(%arg0, %arg1, %arg2) <{callee = @f, checkpoint, operandSegmentSizes = array<i32: 2, 1>, wrt = array<i64: 0>}> : (f32, i32, f32) -> (f32, f32)
    %3:2 = "autodiff.forward"(%arg0, %arg1, %arg2) <{callee = @f, operandSegmentSizes = array<i32: 2, 1>, wrt = array<i64: 0>}> : (f32, i32, f32) -> (f32, f32)
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (f32, i32, tensor<?xf64>) -> (), sym_name = "overrides"}> ({
  ^bb0(%arg0: f32, %arg1: i32, %arg2: tensor<?xf64>):
    %0 = "autodiff.stop_gradient"(%arg2) : (tensor<?xf64>) -> tensor<?xf64>
    %1 = "autodiff.custom"(%arg0, %arg1) <{callee = @f, forward = @rule, reverse = @rule}> : (f32, i32) -> f32
    %2 = "autodiff.custom"(%arg0, %arg1) <{callee = @f, forward = @rule}> : (f32, i32) -> f32
    %3 = "autodiff.custom"(%arg0, %arg1) <{callee = @f, reverse = @rule}> : (f32, i32) -> f32
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (f32, i32) -> f32, sym_name = "f", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (f32, i32, f32, f32) -> f32, sym_name = "rule", sym_visibility = "private"}> ({
  }) : () -> ()
}) : () -> ()
