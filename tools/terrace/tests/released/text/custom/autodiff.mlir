module {
  func.func @requests(%arg0: f32, %arg1: i32, %arg2: f32) {
    %0:2 = autodiff.reverse @f(%arg0, %arg1) wrt [0] : (f32, i32) -> (f32, f32)
    %1:2 = autodiff.reverse @f(%arg0, %arg1) wrt [0] checkpoint : (f32, i32) -> (f32, f32)
    %2:2 = autodiff.reverse @f(%arg0, %arg1) wrt [0] seeds(%arg2) checkpoint : (f32, i32, f32) -> (f32, f32)
    %3:2 = autodiff.forward @f(%arg0, %arg1) wrt [0] tangents(%arg2) : (f32, i32, f32) -> (f32, f32)
    return
  }
  func.func @overrides(%arg0: f32, %arg1: i32, %arg2: tensor<?xf64>) {
    %0 = autodiff.stop_gradient %arg2 : tensor<?xf64>
    %1 = autodiff.custom @f(%arg0, %arg1) forward @rule reverse @rule : (f32, i32) -> f32
    %2 = autodiff.custom @f(%arg0, %arg1) forward @rule : (f32, i32) -> f32
    %3 = autodiff.custom @f(%arg0, %arg1) reverse @rule : (f32, i32) -> f32
    return
  }
  func.func private @f(f32, i32) -> f32
  func.func private @rule(f32, i32, f32, f32) -> f32
}
