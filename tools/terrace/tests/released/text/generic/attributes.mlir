"builtin.module"() ({
  "func.func"() <{function_type = (tensor<2x?xf64>) -> (), sym_name = "aliases", sym_visibility = "private"}> ({
  }) {a.sizes = array<i64: 1, -2>} : () -> ()
  "func.func"() <{function_type = (tensor<i1>, tensor<0x4xui16>, vector<8xbf16>, memref<2x?xf16, strided<[?, 2], offset: ?>>, tuple<index, tuple<>>) -> (), sym_name = "types", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "strings", sym_visibility = "private"}> ({
  }) {"a key" = "\C3\A9", a.bytes = "\FF\00", a.escapes = "tab\09\22quote\22\0A"} : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "nested", sym_visibility = "private"}> ({
  }) {a.list = [1 : i64, 2.500000e+00 : f64, true, unit, @types, (f32) -> i8, {a, b = []}]} : () -> ()
  "func.func"() <{function_type = (!other.token) -> (), sym_name = "foreign", sym_visibility = "private"}> ({
  }) {a.flags = array<i1: true, false>, a.kept = #other<mode "a>b">} : () -> ()
  "func.func"() <{function_type = (f32) -> f32, sym_name = "line_breaks_mean_nothing"}> ({
  ^bb0(%arg0: f32):
    %0 = "graph.neg"(%arg0) : (f32) -> f32
    %1 = "graph.abs"(%0) : (f32) -> f32
    "func.return"(%1) : (f32) -> ()
  }) : () -> ()
}) : () -> ()
