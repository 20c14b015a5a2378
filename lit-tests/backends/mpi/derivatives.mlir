// REQUIRES: mpi
// RUN: %mpirun -n 3 terrace run %s --input '[{rank}, 2]' --input '[1{rank}, 1]' | FileCheck %s

// Rank r has x = [r, 2], and [10 + r, 1] as each tangent and seed. The seeds add up to [33, 3].

func.func private @sum(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = effect.all_reduce sum %x : tensor<2xf64>
  return %y : tensor<2xf64>
}

func.func private @product(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = effect.all_reduce product %x : tensor<2xf64>
  return %y : tensor<2xf64>
}

func.func private @max(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = effect.all_reduce max %x : tensor<2xf64>
  return %y : tensor<2xf64>
}

func.func private @broadcast(%x: tensor<2xf64>) -> tensor<2xf64> {
  %root = graph.constant 1 : index
  %y = effect.broadcast %x from %root : tensor<2xf64>
  return %y : tensor<2xf64>
}

func.func private @squares(%x: tensor<2xf64>) -> tensor<2xf64> {
  %zero = graph.constant 0.0 : f64
  %all = effect.all_gather %x : tensor<2xf64>
  %squares = graph.mul %all, %all : tensor<?x2xf64>
  %y = graph.reduce %squares from %zero over [0] : tensor<?x2xf64> -> tensor<2xf64> combine graph.add
  return %y : tensor<2xf64>
}

// With s the sum of x, this is 9 s^4.
func.func private @steps(%x: tensor<2xf64>) -> tensor<2xf64> {
  %last = scan.scan %t to 2 state(%y = %x : tensor<2xf64>) {
    %all = effect.all_reduce sum %y : tensor<2xf64>
    %next = graph.mul %all, %all : tensor<2xf64>
    scan.next %next : tensor<2xf64>
  }
  return %last : tensor<2xf64>
}

// Prints the tangent, and the gradients of all ranks.
func.func private @show(%tangent: tensor<2xf64>, %gradient: tensor<2xf64>) {
  %gradients = effect.all_gather %gradient : tensor<2xf64>
  %rank = effect.rank
  scan.switch %rank case {
    effect.print ""(%tangent, %gradients) : tensor<2xf64>, tensor<?x2xf64>
    scan.yield
  } default {
    scan.yield
  }
  return
}

!t = tensor<2xf64>

func.func @main(%x: !t, %d: !t) {
  // CHECK{LITERAL}: [33.0, 3.0], [[33.0, 3.0], [33.0, 3.0], [33.0, 3.0]]
  %sum_f:2 = autodiff.forward @sum(%x) wrt [0] tangents(%d) : (!t, !t) -> (!t, !t)
  %sum_r:2 = autodiff.reverse @sum(%x) wrt [0] seeds(%d) : (!t, !t) -> (!t, !t)
  call @show(%sum_f#1, %sum_r#1) : (!t, !t) -> ()

  // CHECK{LITERAL}: [20.0, 12.0], [[66.0, 12.0], [0.0, 12.0], [0.0, 12.0]]
  %product_f:2 = autodiff.forward @product(%x) wrt [0] tangents(%d) : (!t, !t) -> (!t, !t)
  %product_r:2 = autodiff.reverse @product(%x) wrt [0] seeds(%d) : (!t, !t) -> (!t, !t)
  call @show(%product_f#1, %product_r#1) : (!t, !t) -> ()

  // CHECK{LITERAL}: [12.0, 1.0], [[0.0, 1.0], [0.0, 1.0], [33.0, 1.0]]
  %max_f:2 = autodiff.forward @max(%x) wrt [0] tangents(%d) : (!t, !t) -> (!t, !t)
  %max_r:2 = autodiff.reverse @max(%x) wrt [0] seeds(%d) : (!t, !t) -> (!t, !t)
  call @show(%max_f#1, %max_r#1) : (!t, !t) -> ()

  // CHECK{LITERAL}: [11.0, 1.0], [[0.0, 0.0], [33.0, 3.0], [0.0, 0.0]]
  %broadcast_f:2 = autodiff.forward @broadcast(%x) wrt [0] tangents(%d) : (!t, !t) -> (!t, !t)
  %broadcast_r:2 = autodiff.reverse @broadcast(%x) wrt [0] seeds(%d) : (!t, !t) -> (!t, !t)
  call @show(%broadcast_f#1, %broadcast_r#1) : (!t, !t) -> ()

  // CHECK{LITERAL}: [70.0, 12.0], [[0.0, 12.0], [66.0, 12.0], [132.0, 12.0]]
  %squares_f:2 = autodiff.forward @squares(%x) wrt [0] tangents(%d) : (!t, !t) -> (!t, !t)
  %squares_r:2 = autodiff.reverse @squares(%x) wrt [0] seeds(%d) : (!t, !t) -> (!t, !t)
  call @show(%squares_f#1, %squares_r#1) : (!t, !t) -> ()

  // CHECK{LITERAL}: [32076.0, 23328.0], [[32076.0, 23328.0], [32076.0, 23328.0], [32076.0, 23328.0]]
  %steps_f:2 = autodiff.forward @steps(%x) wrt [0] tangents(%d) : (!t, !t) -> (!t, !t)
  %steps_r:2 = autodiff.reverse @steps(%x) wrt [0] seeds(%d) : (!t, !t) -> (!t, !t)
  call @show(%steps_f#1, %steps_r#1) : (!t, !t) -> ()
  return
}
