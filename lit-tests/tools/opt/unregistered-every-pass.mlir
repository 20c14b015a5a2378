// No pass crashes on ops that it does not know. It may refuse them.
// RUN: %python %S/Inputs/every_pass.py %s

func.func @main(%a: tensor<4xf32>, %s: tensor<8x4xf32>, %n: index, %p: i1) -> tensor<4xf32> {
  %u = "mine.op"(%a) : (tensor<4xf32>) -> tensor<4xf32>
  %r = "mine.region"(%u) ({
  ^bb0(%z: tensor<4xf32>):
    %q = graph.add %z, %a : tensor<4xf32>
    "mine.yield"(%q) : (tensor<4xf32>) -> ()
  }) : (tensor<4xf32>) -> tensor<4xf32>
  %l = scan.scan %t to %n sequence(%x = %s : tensor<8x4xf32>) state(%y = %r : tensor<4xf32>) {
    %k = "mine.step"(%x, %y) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    "mine.empty"() ({ ^bb0(%e: f32): }, {}) : () -> ()
    %m = graph.mul %k, %y : tensor<4xf32>
    scan.next %m : tensor<4xf32>
  }
  return %l : tensor<4xf32>
}

// -----

func.func @on_buffers(%x: memref<512xf32>, %value: f32) {
  scan.for %t = 0 to 3 {
    %v = "mine.value"(%x) : (memref<512xf32>) -> f32
    structured.nest (%i < 512) {
      %w = "mine.point"(%v) : (f32) -> f32
      buffer.store %w, %x[%i] : memref<512xf32>
      graph.yield
    }
    "mine.empty"() ({ ^bb0(%e: f32): }, {}) : () -> ()
    scan.yield
  }
  // Their blocks end in ops that are not terminators.
  "mine.open"() ({
    %own = buffer.alloc [512] : memref<512xf32>
  }, {
    structured.nest (%i < 512) {
      buffer.store %value, %x[%i] : memref<512xf32>
      graph.yield
    }
  }) : () -> ()
  return
}

// -----

func.func @open_ends(%start: tensor<32x32xf32>, %rows: tensor<8x32xf32>, %value: f32) {
  "mine.open"() ({
    %e = graph.exp %value : f32
  }, {
    %last = scan.scan %t to 8 sequence(%x = %rows : tensor<8x32xf32>) state(%sum = %start : tensor<32x32xf32>) {
      %next = graph.mul %sum, %start : tensor<32x32xf32>
      scan.next %next : tensor<32x32xf32>
    }
  }) : () -> ()
  return
}
