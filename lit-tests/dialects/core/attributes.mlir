// RUN: %round-trip

!matrix = tensor<2x?xf64>
#sizes = array<i64: 1, -2>

// CHECK:      func.func private @aliases(tensor<2x?xf64>) attributes {a.sizes = array<i64: 1, -2>}
func.func private @aliases(!matrix) attributes {a.sizes = #sizes}

// CHECK:      func.func private @types(tensor<i1>, tensor<0x4xui16>, vector<8xbf16>, memref<2x?xf16, strided<[?, 2], offset: ?>>, tuple<index, tuple<>>)
func.func private @types(tensor<i1>, tensor<0x4xui16>, vector<8xbf16>, memref<2x?xf16, strided<[?, 2]>>, tuple<index, tuple<>>)

// CHECK:      func.func private @strings() attributes {"a key" = "\C3\A9", a.bytes = "\FF\00", a.escapes = "tab\09\22quote\22\0A"}
func.func private @strings() attributes {a.bytes = "\FF\00", a.escapes = "tab\t\"quote\"\n", "a key" = "é"}

// CHECK:      func.func private @nested() attributes {a.list = [1 : i64, 2.500000e+00 : f64, true, unit, @types, (f32) -> i8, {a, b = []}]}
func.func private @nested() attributes {a.list = [1, 2.5, true, unit, @types, (f32) -> i8, {b = [], a}]}

// CHECK:      func.func private @foreign(!other.token) attributes {a.flags = array<i1: true, false>, a.kept = #other<mode "a>b">}
func.func private @foreign(!other.token) attributes {a.flags = array<i1: true, false>, a.kept = #other<mode "a>b">}

// CHECK:      func.func @line_breaks_mean_nothing(%arg0: f32) -> f32
// CHECK-NEXT:   %0 = graph.neg %arg0 : f32
// CHECK-NEXT:   %1 = graph.abs %0 : f32
// CHECK-NEXT:   return %1 : f32
func.func @line_breaks_mean_nothing(%x: f32) -> f32 { %y = graph.neg
  // Nor do comments.
  %x
  : f32 %z = graph.abs %y : f32 return %z : f32 }
