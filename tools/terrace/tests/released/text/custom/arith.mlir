module {
  func.func @integers(%arg0: i32, %arg1: i32, %arg2: vector<4xi32>) -> i32 {
    %0 = arith.constant 1 : i32
    %1 = arith.constant true
    %2 = arith.addi %arg0, %0 : i32
    %3 = arith.divui %arg2, %arg2 : vector<4xi32>
    %4 = arith.shrsi %2, %arg1 : i32
    %5 = arith.cmpi ult, %arg0, %arg1 : i32
    %6 = arith.select %5, %4, %arg0 : i32
    return %6 : i32
  }
  func.func @floats(%arg0: vector<4xf32>) -> vector<4xf32> {
    %0 = arith.constant dense<5.000000e-01> : vector<4xf32>
    %1 = arith.mulf %arg0, %0 : vector<4xf32>
    %2 = arith.negf %1 : vector<4xf32>
    %3 = arith.cmpf uno, %arg0, %arg0 : vector<4xf32>
    %4 = arith.select %3, %0, %2 : vector<4xi1>, vector<4xf32>
    return %4 : vector<4xf32>
  }
  func.func @casts(%arg0: i8) -> index {
    %0 = arith.extui %arg0 : i8 to i32
    %1 = arith.sitofp %0 : i32 to f64
    %2 = arith.truncf %1 : f64 to f32
    %3 = arith.bitcast %2 : f32 to i32
    %4 = arith.index_cast %3 : i32 to index
    return %4 : index
  }
}

// -----
module {
  func.func @elementwise(%arg0: f32, %arg1: i32) {
    %0 = arith.addf %arg0, %arg0 : f32
    %1 = arith.andi %arg1, %arg1 : i32
    %2 = arith.divf %arg0, %arg0 : f32
    %3 = arith.divsi %arg1, %arg1 : i32
    %4 = arith.extf %arg0 : f32 to f64
    %5 = arith.extsi %arg1 : i32 to i64
    %6 = arith.fptosi %arg0 : f32 to i32
    %7 = arith.fptoui %arg0 : f32 to i32
    %8 = arith.index_castui %arg1 : i32 to index
    %9 = arith.maximumf %arg0, %arg0 : f32
    %10 = arith.maxsi %arg1, %arg1 : i32
    %11 = arith.maxui %arg1, %arg1 : i32
    %12 = arith.minimumf %arg0, %arg0 : f32
    %13 = arith.minsi %arg1, %arg1 : i32
    %14 = arith.minui %arg1, %arg1 : i32
    %15 = arith.muli %arg1, %arg1 : i32
    %16 = arith.ori %arg1, %arg1 : i32
    %17 = arith.remf %arg0, %arg0 : f32
    %18 = arith.remsi %arg1, %arg1 : i32
    %19 = arith.remui %arg1, %arg1 : i32
    %20 = arith.shli %arg1, %arg1 : i32
    %21 = arith.shrui %arg1, %arg1 : i32
    %22 = arith.subf %arg0, %arg0 : f32
    %23 = arith.subi %arg1, %arg1 : i32
    %24 = arith.trunci %arg1 : i32 to i8
    %25 = arith.uitofp %arg1 : i32 to f32
    %26 = arith.xori %arg1, %arg1 : i32
    return
  }
}
