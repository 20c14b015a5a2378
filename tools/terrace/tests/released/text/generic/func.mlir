"builtin.module"() ({
  "func.func"() <{arg_attrs = [{}, {a.b}], function_type = (f32, tensor<?xi8>) -> (f32, i1), sym_name = "declared", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "not an identifier", sym_visibility = "public"}> ({
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{terrace.name = "x"}], function_type = (f32) -> f32, res_attrs = [{terrace.name = "y"}], sym_name = "attributes"}> ({
  ^bb0(%arg0: f32):
    "func.return"(%arg0) : (f32) -> ()
  }) {a.note = "kept"} : () -> ()
  "func.func"() <{function_type = (f32, tensor<?xi8>) -> i1, sym_name = "calls"}> ({
  ^bb0(%arg0: f32, %arg1: tensor<?xi8>):
    "func.call"() <{callee = @"not an identifier"}> : () -> ()
    %0:2 = "func.call"(%arg0, %arg1) <{callee = @declared}> : (f32, tensor<?xi8>) -> (f32, i1)
    %1:2 = "func.call"(%0#0, %arg1) <{callee = @declared}> {a.flag} : (f32, tensor<?xi8>) -> (f32, i1)
    "func.return"(%1#1) : (i1) -> ()
  }) : () -> ()
}) : () -> ()
