// RUN: %round-trip

// CHECK-LABEL: func.func @requests
// CHECK-NEXT:    autodiff.reverse @f(%arg0, %arg1) wrt [0] : (f32, i32) -> (f32, f32)
// CHECK-NEXT:    autodiff.reverse @f(%arg0, %arg1) wrt [0] checkpoint : (f32, i32) -> (f32, f32)
// CHECK-NEXT:    autodiff.reverse @f(%arg0, %arg1) wrt [0] seeds(%arg2) checkpoint : (f32, i32, f32) -> (f32, f32)
// CHECK-NEXT:    autodiff.forward @f(%arg0, %arg1) wrt [0] tangents(%arg2) : (f32, i32, f32) -> (f32, f32)
func.func @requests(%x: f32, %n: i32, %d: f32) {
  %a:2 = autodiff.reverse @f(%x, %n) wrt [0] : (f32, i32) -> (f32, f32)
  %b:2 = autodiff.reverse @f(%x, %n) wrt [0] checkpoint : (f32, i32) -> (f32, f32)
  %c:2 = autodiff.reverse @f(%x, %n) wrt [0] seeds(%d) checkpoint : (f32, i32, f32) -> (f32, f32)
  %e:2 = autodiff.forward @f(%x, %n) wrt [0] tangents(%d) : (f32, i32, f32) -> (f32, f32)
  return
}

// CHECK-LABEL: func.func @overrides
// CHECK-NEXT:    autodiff.stop_gradient %arg2 : tensor<?xf64>
// CHECK-NEXT:    autodiff.custom @f(%arg0, %arg1) forward @rule reverse @rule : (f32, i32) -> f32
// CHECK-NEXT:    autodiff.custom @f(%arg0, %arg1) forward @rule : (f32, i32) -> f32
// CHECK-NEXT:    autodiff.custom @f(%arg0, %arg1) reverse @rule : (f32, i32) -> f32
func.func @overrides(%x: f32, %n: i32, %v: tensor<?xf64>) {
  %a = autodiff.stop_gradient %v : tensor<?xf64>
  %b = autodiff.custom @f(%x, %n) forward @rule reverse @rule : (f32, i32) -> f32
  %c = autodiff.custom @f(%x, %n) forward @rule : (f32, i32) -> f32
  %d = autodiff.custom @f(%x, %n) reverse @rule : (f32, i32) -> f32
  return
}

func.func private @f(f32, i32) -> f32
func.func private @rule(f32, i32, f32, f32) -> f32
