"builtin.module"() ({
  "func.func"() <{function_type = (tensor<2x?x?xf32>, tensor<2x?xf32>) -> (), sym_name = "decompositions"}> ({
  ^bb0(%arg0: tensor<2x?x?xf32>, %arg1: tensor<2x?xf32>):
    %0:2 = "graph.qr"(%arg0) : (tensor<2x?x?xf32>) -> (tensor<2x?x?xf32>, tensor<2x?xf32>)
    %1 = "graph.column_order"(%arg1, %arg0) : (tensor<2x?xf32>, tensor<2x?x?xf32>) -> tensor<2x?xi64>
    %2:2 = "graph.hessenberg"(%arg0) : (tensor<2x?x?xf32>) -> (tensor<2x?x?xf32>, tensor<2x?xf32>)
    %3:3 = "graph.eigh"(%arg0, %arg0) <{vectors}> : (tensor<2x?x?xf32>, tensor<2x?x?xf32>) -> (tensor<2x?xf32>, tensor<2x?x?xf32>, tensor<2x?x?xf32>)
    %4:3 = "graph.svd"(%arg0) <{full, vectors}> : (tensor<2x?x?xf32>) -> (tensor<2x?xf32>, tensor<2x?x?xf32>, tensor<2x?x?xf32>)
    %5:6 = "graph.eig"(%arg0) <{left, right}> : (tensor<2x?x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xf32>, tensor<2x?x?xf32>, tensor<2x?x?xf32>, tensor<2x?x?xf32>, tensor<2x?x?xf32>)
    %6:4 = "graph.schur"(%arg0) <{vectors}> : (tensor<2x?x?xf32>) -> (tensor<2x?x?xf32>, tensor<2x?x?xf32>, tensor<2x?xf32>, tensor<2x?xf32>)
    %7:2 = "graph.tridiagonal_solve"(%arg1, %arg1, %arg1, %arg0) <{perturbed}> : (tensor<2x?xf32>, tensor<2x?xf32>, tensor<2x?xf32>, tensor<2x?x?xf32>) -> (tensor<2x?x?xf32>, tensor<2xi64>)
    %8:4 = "graph.complex_lu"(%arg0, %arg0) : (tensor<2x?x?xf32>, tensor<2x?x?xf32>) -> (tensor<2x?x?xf32>, tensor<2x?x?xf32>, tensor<2x?xi64>, tensor<2x?xi64>)
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
