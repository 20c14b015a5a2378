func.func @main(%v1: tensor<?x2xf64> {hunt.number = 1859205187, hunt.shape = array<i64: 530, 2>}, %v2: tensor<?x2xf64> {hunt.number = 1045615620, hunt.shape = array<i64: 530, 2>}, %v4: index {hunt.number = 530}, %v7: index {hunt.number = 530}, %v10: index {hunt.number = 530}, %v33: index {hunt.number = 530}, %v37: index {hunt.number = 530}, %v41: index {hunt.number = 530}, %v46: index {hunt.number = 530}) -> (tensor<?x2xf64> {hunt.tolerance = 0.000100000}) attributes {hunt.seed = 1485, hunt.rounding} {
%v3 = graph.constant 0 : i32
%v5 = graph.broadcast %v3 to [%v4] dims [] : i32 -> tensor<?xi32>
%v6 = graph.constant 1 : i32
%v8 = graph.broadcast %v6 to [%v7] dims [] : i32 -> tensor<?xi32>
%v9 = graph.constant 7 : i32
%v11 = graph.broadcast %v9 to [%v10] dims [] : i32 -> tensor<?xi32>
%v12 = graph.constant 23 : i32
%v13 = graph.constant 530 : index
%v14 = graph.broadcast %v12 to [%v13] dims [] : i32 -> tensor<?xi32>
%v15 = graph.constant 530 : index
%v16 = graph.iota [%v15] along 0 : tensor<?xi32>
%v17 = graph.mul %v16, %v11 : tensor<?xi32>
%v18 = graph.rem %v17, %v14 : tensor<?xi32>
%v23, %v24 = scan.while state(%v19 = %v18 : tensor<?xi32>, %v20 = %v1 : tensor<?x2xf64>) {
%v25 = graph.compare gt, %v19, %v5 : tensor<?xi32>
%v26 = graph.constant false
%v27 = graph.reduce %v25 from %v26 over [0] : tensor<?xi1> -> tensor<i1> combine graph.or
%v28 = graph.extract %v27[] : tensor<i1>
scan.yield %v28 : i1
} do(%v21, %v22) {
%v29 = graph.compare gt, %v21, %v5 : tensor<?xi32>
%v30 = graph.sub %v21, %v8 : tensor<?xi32>
%v31 = graph.constant 0.000000e+00 : f64
%v32 = graph.reduce %v22 from %v31 over [1] : tensor<?x2xf64> -> tensor<?xf64> combine graph.add
%v34 = graph.broadcast %v32 to [%v33, 2] dims [0] : tensor<?xf64> -> tensor<?x2xf64>
%v35 = graph.sin %v22 : tensor<?x2xf64>
%v36 = graph.constant 1.000000e-02 : f64
%v38 = graph.broadcast %v36 to [%v37, 2] dims [] : f64 -> tensor<?x2xf64>
%v39 = graph.mul %v34, %v38 : tensor<?x2xf64>
%v40 = graph.constant 6.000000e-01 : f64
%v42 = graph.broadcast %v40 to [%v41, 2] dims [] : f64 -> tensor<?x2xf64>
%v43 = graph.mul %v35, %v42 : tensor<?x2xf64>
%v44 = graph.add %v43, %v2 : tensor<?x2xf64>
%v45 = graph.sub %v44, %v39 : tensor<?x2xf64>
%v47 = graph.broadcast %v29 to [%v46, 2] dims [0] : tensor<?xi1> -> tensor<?x2xi1>
%v48 = graph.select %v29, %v30, %v21 : tensor<?xi32>
scan.yield %v48, %v45 : tensor<?xi32>, tensor<?x2xf64>
}
return %v24 : tensor<?x2xf64>
}
