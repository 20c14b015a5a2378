"builtin.module"() ({
  "func.func"() <{function_type = (index, index, memref<64xf32>, memref<f32>, f32) -> (), sym_name = "k0", sym_visibility = "private"}> ({
  ^bb0(%arg0: index, %arg1: index, %arg2: memref<64xf32>, %arg3: memref<f32>, %arg4: f32):
    %0 = "kernel.shared"() : () -> memref<64xf32>
    %1 = "buffer.load"(%arg2, %arg1) <{index = array<i64: 0, 1, 1>}> : (memref<64xf32>, index) -> f32
    %2 = "kernel.shuffle"(%1) <{mask = 16 : i64}> : (f32) -> f32
    "buffer.store"(%2, %0, %arg1) <{index = array<i64: 0, 1, 1>}> : (f32, memref<64xf32>, index) -> ()
    "kernel.barrier"() : () -> ()
    %3 = "arith.constant"() <{value = dense<0> : vector<2xi16>}> : () -> vector<2xi16>
    %4:4 = "kernel.mma"(%3, %3, %3, %3, %3, %3, %1, %1, %1, %1) <{element = f16, operandSegmentSizes = array<i32: 4, 2, 4>}> : (vector<2xi16>, vector<2xi16>, vector<2xi16>, vector<2xi16>, vector<2xi16>, vector<2xi16>, f32, f32, f32, f32) -> (f32, f32, f32, f32)
    "func.return"() : () -> ()
  }) {kernel.threads = 64 : i64} : () -> ()
  "func.func"() <{function_type = (memref<64xf32>) -> memref<f32>, sym_name = "main"}> ({
  ^bb0(%arg0: memref<64xf32>):
    %0 = "buffer.arena"() {device} : () -> memref<320xi8>
    %1 = "buffer.view"(%0) <{offset = array<i64: 0, 0>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (memref<320xi8>) -> memref<64xf32>
    %2 = "buffer.view"(%0) <{offset = array<i64: 256, 0>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (memref<320xi8>) -> memref<f32>
    %3 = "arith.constant"() <{value = 2.000000e+00 : f32}> : () -> f32
    "kernel.upload"(%arg0, %1) : (memref<64xf32>, memref<64xf32>) -> ()
    "kernel.launch"() <{blocks = array<i64: 2, 0>, threads = 32 : i64}> ({
    ^bb0(%arg1: index, %arg2: index):
      "scan.yield"() : () -> ()
    }) : () -> ()
    "kernel.launch_func"(%1, %2, %3) <{blocks = array<i64: 1, 0>, kernel = @k0, operandSegmentSizes = array<i32: 3, 0>}> : (memref<64xf32>, memref<f32>, f32) -> ()
    %4 = "kernel.read"(%2) : (memref<f32>) -> f32
    %5 = "buffer.output"() <{position = 0 : i64}> : () -> memref<f32>
    "kernel.download"(%2, %5) : (memref<f32>, memref<f32>) -> ()
    "func.return"(%5) : (memref<f32>) -> ()
  }) : () -> ()
}) : () -> ()

// -----
"builtin.module"() ({
  "func.func"() <{function_type = (memref<?xf32>) -> (), sym_name = "main"}> ({
  ^bb0(%arg0: memref<?xf32>):
    %0 = "kernel.mirror"(%arg0) : (memref<?xf32>) -> memref<?xf32>
    "kernel.upload"(%arg0, %0) : (memref<?xf32>, memref<?xf32>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
