module {
  func.func @lanes(%arg0: f32) -> vector<2xf32> {
    %0 = vector.broadcast %arg0 : f32 to vector<4xf32>
    %1 = vector.extract %0[3] : f32 from vector<4xf32>
    %2 = vector.from_elements %arg0, %1 : vector<2xf32>
    return %2 : vector<2xf32>
  }
  func.func @shuffle(%arg0: vector<4xf32>, %arg1: vector<4xf32>) -> vector<4xf32> {
    %0 = vector.shuffle %arg0, %arg1 [0, 4, 7, 0] : vector<4xf32>, vector<4xf32>
    return %0 : vector<4xf32>
  }
}
