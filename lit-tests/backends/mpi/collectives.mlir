// REQUIRES: mpi
// RUN: %mpirun -n 3 terrace run %s --input '[{rank}, 2, -1{rank}]' | FileCheck %s
// RUN: %mpirun -n 3 terrace run %s --input '[{rank}, 2, -1{rank}]' --backend gpu-sim | FileCheck %s

// Rank 0 alone writes a file that all name.
// RUN: rm -rf %t && mkdir %t
// RUN: %mpirun -n 2 terrace run %s --entry same --input '{rank}' --output %t/shared.npy
// RUN: %mpirun -n 2 terrace run %s --entry same --input '{rank}' --output '%t/own-{rank}.npy'
// RUN: diff %t/shared.npy %t/own-0.npy
// RUN: terrace run %s --entry same --input %t/own-1.npy | FileCheck %s --check-prefix=OWN
// OWN: = 1

func.func @same(%x: tensor<i32>) -> tensor<i32> {
  return %x : tensor<i32>
}

// CHECK:      tensor<3xf32> = [3.0, 6.0, -33.0]
// CHECK-NEXT: tensor<3xf16> = [0.0, 8.0, -1320.0]
// CHECK-NEXT: tensor<3xbf16> = [0.0, 2.0, -12.0]
// CHECK-NEXT: tensor<3xi8> = [2, 2, -10]
// CHECK-NEXT: tensor<3xi1> = [true, true, true]
// CHECK-NEXT: tensor<3xi1> = [false, true, true]
// CHECK-NEXT: tensor<3xf32> = [NaN, 1.0, 1.0]
// CHECK-NEXT: tensor<3xf32> = [2.0, 2.0, -12.0]
// CHECK-NEXT: tensor<3x3xf32> =
// CHECK-NEXT: [2.0, 2.0, -12.0],
// CHECK-NEXT: [0.0, 2.0, -10.0],
// CHECK-NEXT: [1.0, 2.0, -11.0]
// CHECK-NEXT: tensor<3xf32> = [3.0, 6.0, -33.0]
// CHECK-NEXT: tensor<3xf32> = [3.0, 6.0, -33.0]
// CHECK-NOT:  tensor
func.func @main(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf16>, tensor<3xbf16>, tensor<3xi8>, tensor<3xi1>,
    tensor<3xi1>, tensor<3xf32>, tensor<3xf32>, tensor<?x3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %sum = effect.all_reduce sum %x : tensor<3xf32>
  %half = graph.convert %x : tensor<3xf32> to tensor<3xf16>
  %product = effect.all_reduce product %half : tensor<3xf16>
  %brain = graph.convert %x : tensor<3xf32> to tensor<3xbf16>
  %min = effect.all_reduce min %brain : tensor<3xbf16>
  %small = graph.convert %x : tensor<3xf32> to tensor<3xi8>
  %max = effect.all_reduce max %small : tensor<3xi8>
  %flags = graph.convert %x : tensor<3xf32> to tensor<3xi1>
  %any = effect.all_reduce sum %flags : tensor<3xi1>
  %all = effect.all_reduce min %flags : tensor<3xi1>
  %ratio = graph.div %x, %x : tensor<3xf32>
  %nan = effect.all_reduce max %ratio : tensor<3xf32>

  %one = graph.constant 1 : index
  %two = graph.constant 2 : index
  %last = effect.broadcast %x from %two : tensor<3xf32>

  // Round a ring, where all send first, and something large that overtakes by its tag.
  %rank = effect.rank
  %ranks = effect.ranks
  %after = graph.add %rank, %one : index
  %right = graph.rem %after, %ranks : index
  %before = graph.add %rank, %two : index
  %left = graph.rem %before, %ranks : index
  %large = graph.broadcast %x to [100001, 3] dims [1] : tensor<3xf32> -> tensor<100001x3xf32>
  effect.send %x to %right tag 0 : tensor<3xf32>
  effect.send %large to %right tag 5000000000 : tensor<100001x3xf32>
  %passed = effect.receive from %left tag 5000000000 : tensor<?x3xf32>
  %got = effect.receive from %left tag 0 : tensor<3xf32>
  %ring = effect.all_gather %got : tensor<3xf32>

  // This one goes in slices.
  %sums = effect.all_reduce sum %passed : tensor<?x3xf32>
  %low = graph.constant -100.0 : f32
  %high = graph.constant 100.0 : f32
  %most = graph.reduce %sums from %low over [0] : tensor<?x3xf32> -> tensor<3xf32> combine graph.max
  %least = graph.reduce %sums from %high over [0] : tensor<?x3xf32> -> tensor<3xf32> combine graph.min
  return %sum, %product, %min, %max, %any, %all, %nan, %last, %ring, %most, %least : tensor<3xf32>, tensor<3xf16>,
    tensor<3xbf16>, tensor<3xi8>, tensor<3xi1>, tensor<3xi1>, tensor<3xf32>, tensor<3xf32>, tensor<?x3xf32>,
    tensor<3xf32>, tensor<3xf32>
}
