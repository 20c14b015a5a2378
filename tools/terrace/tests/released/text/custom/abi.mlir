module {
  func.func @main.task0(%arg0: memref<i8>, %arg1: memref<i8>, %arg2: index, %arg3: index, %arg4: index) {
    %0 = abi.load %arg0, 0 : (memref<i8>) -> memref<i8>
    abi.enter %0 : memref<i8>
    %1 = abi.load %arg0, 8 : (memref<i8>) -> memref<i8>
    %2 = abi.load %arg0, 16 : (memref<i8>) -> index
    %3 = abi.buffer %1, 0 sizes(%2) : (memref<i8>, index) -> memref<?xf32>
    %4 = abi.load %arg0, 24 : (memref<i8>) -> memref<i8>
    %5 = abi.load %arg0, 32 : (memref<i8>) -> index
    %6 = abi.buffer %4, 0 sizes(%5) : (memref<i8>, index) -> memref<?xf32>
    scan.for %arg5 = %arg3 to %arg4 {
      %7 = buffer.load %3[%arg5] : memref<?xf32>
      buffer.store %7, %6[%arg5] : memref<?xf32>
      scan.yield
    }
    return
  }
  func.func @main(%arg0: memref<i8>) {
    %0 = arith.constant true
    %1 = arith.constant 4 : index
    %2 = arith.constant 0 : index
    abi.enter %arg0 : memref<i8>
    %3 = abi.get_slot 3 : memref<i8>
    %4 = abi.get_slot 4 : index
    %5 = abi.buffer %3, 0 sizes(%4) : (memref<i8>, index) -> memref<?xf32>
    %6 = buffer.dim %5, 0 : memref<?xf32>
    %7 = abi.get_slot 2 : memref<i8>
    %8 = abi.is_clear %7 : (memref<i8>) -> i1
    abi.check %8, 1 : i1
    %9 = abi.index [%6 * 2]
    %10 = abi.product_fits %1, %9
    %11 = arith.andi %0, %10 : i1
    %12 = arith.muli %1, %9 : index
    %13 = arith.ori %2, %9 : index
    %14 = arith.cmpi sge, %13, %2 : index
    abi.check %14, 2 : i1
    abi.check %11, 3 : i1
    %15 = abi.get_slot 0 : memref<i8>
    %16 = abi.call 7(%15, %2, %12) : (memref<i8>, index, index) -> memref<i8>
    abi.check %16, 4 : memref<i8>
    %17 = abi.buffer %16, 0 sizes(%9) : (memref<i8>, index) -> memref<?xf32>
    %18 = buffer.dim %5, 0 : memref<?xf32>
    %19 = buffer.dim %17, 0 : memref<?xf32>
    %20 = abi.get_slot 0 : memref<i8>
    %21 = abi.task 0 : memref<i8>
    %22 = abi.array 8(%arg0, %5, %18, %17, %19) : (memref<i8>, memref<?xf32>, index, memref<?xf32>, index) -> memref<i8>
    %23 = abi.call 8(%20, %21, %22, %6) : (memref<i8>, memref<i8>, memref<i8>, index) -> i32
    abi.propagate %23 : i32
    %24 = buffer.dim %17, 0 : memref<?xf32>
    abi.set_slot 5, %17 : memref<?xf32>
    abi.set_slot 6, %24 : index
    return
  }
}
