module {
  func.func private @shout(%arg0: !effect.token, %arg1: tensor<2xf32>) -> (tensor<f32>, !effect.token) {
    %0 = effect.print "shout"(%arg1) after %arg0 : tensor<2xf32>
    %1 = graph.contract %arg1, %arg1 batch [] x [] over [0] x [0] : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
    return %1, %0 : tensor<f32>, !effect.token
  }
  func.func @main(%arg0: !effect.token, %arg1: tensor<2xf32> {terrace.name = "x"}) -> (!effect.token, tensor<2xf32> {terrace.name = "slope"}) {
    %0 = effect.start
    %1 = effect.rank
    %2 = effect.ranks
    %3 = effect.send %arg1 to %1 tag 7 after %0 : tensor<2xf32>
    %4:2 = effect.receive from %1 tag 7 after %3 : tensor<?xf32>
    %5:2 = effect.all_reduce max %4#0 after %4#1 : tensor<?xf32>
    %6 = effect.all_gather %5#0 : tensor<?xf32>
    %7:2 = effect.broadcast %6 from %1 after %5#1 : tensor<?x?xf32>
    %8 = effect.print "all"(%7#0, %arg1) after %7#1 : tensor<?x?xf32>, tensor<2xf32>
    %9:2 = scan.scan %arg2 to 2
        state(%arg3 = %8 : !effect.token)
        state(%arg4 = %arg1 : tensor<2xf32>) {
      %10 = effect.print "step"() after %arg3
      scan.next %10, %arg4 : !effect.token, tensor<2xf32>
    }
    %11 = graph.compare lt, %2, %1 : index
    %12 = scan.if %11 -> !effect.token {
      scan.yield %9#0 : !effect.token
    } else {
      %13 = effect.print "one rank"() after %9#0
      scan.yield %13 : !effect.token
    }
    %14:3 = autodiff.reverse @shout(%12, %9#1) wrt [1] : (!effect.token, tensor<2xf32>) -> (tensor<f32>, !effect.token, tensor<2xf32>)
    return %14#1, %14#2 : !effect.token, tensor<2xf32>
  }
}
