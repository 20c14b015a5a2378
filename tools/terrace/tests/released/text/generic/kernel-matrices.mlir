"builtin.module"() ({
  "func.func"() <{function_type = (index, index) -> (), sym_name = "k", sym_visibility = "private"}> ({
  ^bb0(%arg0: index, %arg1: index):
    %0 = "kernel.shared"() : () -> memref<512xf16>
    %1:4 = "kernel.load_matrices"(%0, %arg1) <{index = array<i64: 0, 1, 8>, transposed}> : (memref<512xf16>, index) -> (vector<2xi16>, vector<2xi16>, vector<2xi16>, vector<2xi16>)
    "func.return"() : () -> ()
  }) {kernel.threads = 32 : i64} : () -> ()
}) : () -> ()
