module {
  func.func @hosted(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = host.apply "log"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

// -----
module {
  func.func @looped() {
    scan.for %arg0 = 0 to 3 {
      host.call "tick"() : () -> ()
      scan.yield
    }
    return
  }
}

// -----
module {
  func.func @main(%arg0: i1) {
    %0 = scan.while state(%arg1 = %arg0 : i1) {
      scan.yield %arg1 : i1
    } do(%arg2) {
      %1 = host.may_continue : i1
      scan.assert %1, "the call was cancelled"
      scan.yield %arg2 : i1
    }
    return
  }
}

// -----
module {
  func.func @main(%arg0: memref<4xf32>) -> memref<4xf32> {
    %0 = host.invoke @host0(%arg0) : (memref<4xf32>) -> memref<4xf32>
    %1 = buffer.alloc [4] : memref<4xf32>
    buffer.copy %0, %1 : memref<4xf32> to memref<4xf32>
    return %1 : memref<4xf32>
  }
  host.func @host0(%arg0: tensor<4xf32>) {
    %0 = host.apply "f"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
    scan.yield %0 : tensor<4xf32>
  }
}
