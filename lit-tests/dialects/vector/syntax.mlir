// RUN: %round-trip

// CHECK:      func.func @lanes(%arg0: f32) -> vector<2xf32>
// CHECK-NEXT:   %0 = vector.broadcast %arg0 : f32 to vector<4xf32>
// CHECK-NEXT:   %1 = vector.extract %0[3] : f32 from vector<4xf32>
// CHECK-NEXT:   %2 = vector.from_elements %arg0, %1 : vector<2xf32>
// CHECK-NEXT:   return %2 : vector<2xf32>
func.func @lanes(%x: f32) -> vector<2xf32> {
  %all = vector.broadcast %x : f32 to vector<4xf32>
  %last = vector.extract %all[3] : f32 from vector<4xf32>
  %pair = vector.from_elements %x, %last : vector<2xf32>
  return %pair : vector<2xf32>
}

// CHECK:      func.func @shuffle
// CHECK-NEXT:   %0 = vector.shuffle %arg0, %arg1 [0, 4, 7, 0] : vector<4xf32>, vector<4xf32>
func.func @shuffle(%a: vector<4xf32>, %b: vector<4xf32>) -> vector<4xf32> {
  %mixed = vector.shuffle %a, %b [0, 4, 7, 0] : vector<4xf32>, vector<4xf32>
  return %mixed : vector<4xf32>
}
