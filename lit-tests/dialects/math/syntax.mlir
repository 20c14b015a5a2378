// RUN: %round-trip

// CHECK:      func.func @functions(%arg0: f32, %arg1: vector<2xf64>, %arg2: i16) -> f32
// CHECK-NEXT:   %0 = math.sqrt %arg1 : vector<2xf64>
// CHECK-NEXT:   %1 = math.atan2 %arg0, %arg0 : f32
// CHECK-NEXT:   %2 = math.ctpop %arg2 : i16
// CHECK-NEXT:   %3 = math.fma %arg0, %1, %arg0 : f32
// CHECK-NEXT:   return %3 : f32
func.func @functions(%x: f32, %v: vector<2xf64>, %n: i16) -> f32 {
  %root = math.sqrt %v : vector<2xf64>
  %angle = math.atan2 %x, %x : f32
  %ones = math.ctpop %n : i16
  %fused = math.fma %x, %angle, %x : f32
  return %fused : f32
}
