module {
  func.func private @aliases(tensor<2x?xf64>) attributes {a.sizes = array<i64: 1, -2>}
  func.func private @types(tensor<i1>, tensor<0x4xui16>, vector<8xbf16>, memref<2x?xf16, strided<[?, 2], offset: ?>>, tuple<index, tuple<>>)
  func.func private @strings() attributes {"a key" = "\C3\A9", a.bytes = "\FF\00", a.escapes = "tab\09\22quote\22\0A"}
  func.func private @nested() attributes {a.list = [1 : i64, 2.500000e+00 : f64, true, unit, @types, (f32) -> i8, {a, b = []}]}
  func.func private @foreign(!other.token) attributes {a.flags = array<i1: true, false>, a.kept = #other<mode "a>b">}
  func.func @line_breaks_mean_nothing(%arg0: f32) -> f32 {
    %0 = graph.neg %arg0 : f32
    %1 = graph.abs %0 : f32
    return %1 : f32
  }
}
