// RUN: %round-trip

// CHECK:      func.func @integers(%arg0: i32, %arg1: i32, %arg2: vector<4xi32>) -> i32
// CHECK-NEXT:   %0 = arith.constant 1 : i32
// CHECK-NEXT:   %1 = arith.constant true
// CHECK-NEXT:   %2 = arith.addi %arg0, %0 : i32
// CHECK-NEXT:   %3 = arith.divui %arg2, %arg2 : vector<4xi32>
// CHECK-NEXT:   %4 = arith.shrsi %2, %arg1 : i32
// CHECK-NEXT:   %5 = arith.cmpi ult, %arg0, %arg1 : i32
// CHECK-NEXT:   %6 = arith.select %5, %4, %arg0 : i32
// CHECK-NEXT:   return %6 : i32
func.func @integers(%a: i32, %b: i32, %v: vector<4xi32>) -> i32 {
  %one = arith.constant 1 : i32
  %yes = arith.constant true
  %sum = arith.addi %a, %one : i32
  %quotient = arith.divui %v, %v : vector<4xi32>
  %shifted = arith.shrsi %sum, %b : i32
  %less = arith.cmpi ult, %a, %b : i32
  %chosen = arith.select %less, %shifted, %a : i32
  return %chosen : i32
}

// CHECK:      func.func @floats(%arg0: vector<4xf32>) -> vector<4xf32>
// CHECK-NEXT:   %0 = arith.constant dense<5.000000e-01> : vector<4xf32>
// CHECK-NEXT:   %1 = arith.mulf %arg0, %0 : vector<4xf32>
// CHECK-NEXT:   %2 = arith.negf %1 : vector<4xf32>
// CHECK-NEXT:   %3 = arith.cmpf uno, %arg0, %arg0 : vector<4xf32>
// CHECK-NEXT:   %4 = arith.select %3, %0, %2 : vector<4xi1>, vector<4xf32>
// CHECK-NEXT:   return %4 : vector<4xf32>
func.func @floats(%v: vector<4xf32>) -> vector<4xf32> {
  %half = arith.constant dense<0.5> : vector<4xf32>
  %product = arith.mulf %v, %half : vector<4xf32>
  %negated = arith.negf %product : vector<4xf32>
  %unordered = arith.cmpf uno, %v, %v : vector<4xf32>
  %chosen = arith.select %unordered, %half, %negated : vector<4xi1>, vector<4xf32>
  return %chosen : vector<4xf32>
}

// CHECK:      func.func @casts(%arg0: i8) -> index
// CHECK-NEXT:   %0 = arith.extui %arg0 : i8 to i32
// CHECK-NEXT:   %1 = arith.sitofp %0 : i32 to f64
// CHECK-NEXT:   %2 = arith.truncf %1 : f64 to f32
// CHECK-NEXT:   %3 = arith.bitcast %2 : f32 to i32
// CHECK-NEXT:   %4 = arith.index_cast %3 : i32 to index
// CHECK-NEXT:   return %4 : index
func.func @casts(%byte: i8) -> index {
  %wide = arith.extui %byte : i8 to i32
  %float = arith.sitofp %wide : i32 to f64
  %single = arith.truncf %float : f64 to f32
  %bits = arith.bitcast %single : f32 to i32
  %size = arith.index_cast %bits : i32 to index
  return %size : index
}
