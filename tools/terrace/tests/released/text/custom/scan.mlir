module {
  func.func @branches(%arg0: i1, %arg1: index, %arg2: f32) -> f32 {
    scan.if %arg0 {
      scan.assert %arg0, "it \22holds\22"
      scan.yield
    }
    %0 = scan.if %arg0 -> f32 {
      scan.yield %arg2 : f32
    } else {
      %1 = graph.neg %arg2 : f32
      scan.yield %1 : f32
    }
    %2 = scan.switch %arg1 -> f32 case {
      scan.yield %arg2 : f32
    } default {
      scan.yield %0 : f32
    }
    return %2 : f32
  }
  func.func @loops(%arg0: index, %arg1: f32, %arg2: i1) -> f32 {
    %0:2 = scan.for %arg3 = 1 to %arg0 - 1 step 2 state(%arg4 = %arg1 : f32, %arg5 = %arg1 : f32) {
      scan.yield %arg5, %arg4 : f32, f32
    }
    %1 = scan.while state(%arg6 = %0#1 : f32) {
      scan.yield %arg2 : i1
    } do(%arg7) {
      scan.yield %arg7 : f32
    }
    scan.parallel %arg8 to %arg0 * 2 {
      scan.yield
    }
    return %1 : f32
  }
  func.func @taps(%arg0: tensor<9xf32>, %arg1: tensor<2xf32>) {
    %0:2 = scan.scan %arg2 to 7
        sequence(%arg3, %arg4 = %arg0 backward taps [-1, 1] : tensor<9xf32>)
        state(%arg5, %arg6 = %arg1 taps [-1, -2] : tensor<2xf32>)
        trace(backward tensor<7xf32>) {
      scan.next %arg3 : tensor<f32> emit %arg6 : tensor<f32>
    }
    return
  }
  func.func @until(%arg0: tensor<?xf32>, %arg1: index, %arg2: i1) {
    %0:2 = scan.scan %arg3
        state(%arg4 = %arg0 : tensor<?xf32>)
        trace(tensor<?x?xf32> sizes(%arg1)) {
      scan.next %arg4 : tensor<?xf32> emit %arg4 : tensor<?xf32> until %arg2
    }
    return
  }
}
