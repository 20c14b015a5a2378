// RUN: terrace-opt %s --insert-checks | FileCheck %s
// RUN: %check-pass %s --insert-checks

// Nothing here can fail.
// CHECK: func.func @same_origin
// CHECK-NOT: scan.assert

func.func @same_origin(%x: tensor<?x4xf32>, %c: f32) -> tensor<?xf32> {
  %n = graph.dim %x, 0 : tensor<?x4xf32>
  %filled = graph.broadcast %c to [%n, 4] dims [] : f32 -> tensor<?x4xf32>
  %sum = graph.add %x, %filled : tensor<?x4xf32>
  %flat = graph.reshape %sum to [%n * 4] : tensor<?x4xf32> -> tensor<?xf32>
  return %flat : tensor<?xf32>
}

func.func @steady_state(%x: tensor<?xf32>) -> tensor<?xf32> {
  %last = scan.for %i = 0 to 3 state(%s = %x : tensor<?xf32>) {
    %next = graph.add %s, %x : tensor<?xf32>
    scan.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}

func.func @dynamic_bound(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %last = scan.for %i = 1 to %n state(%outer = %x : tensor<?xf32>) {
    %next = scan.for %j = 0 to %i state(%inner = %outer : tensor<?xf32>) {
      %v = graph.extract %inner[%i - %j - 1] : tensor<?xf32>
      %updated = graph.insert %inner[%j + 1] with %v : tensor<?xf32>
      scan.yield %updated : tensor<?xf32>
    }
    scan.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}

func.func @tiles(%x: tensor<8xf32>, %start: tensor<4xf32>) -> tensor<4xf32> {
  %last = scan.for %i = 0 to 8 step 4 state(%s = %start : tensor<4xf32>) {
    %tile = graph.slice %x[%i] sizes [4] strides [1] : tensor<8xf32> -> tensor<4xf32>
    scan.yield %tile : tensor<4xf32>
  }
  return %last : tensor<4xf32>
}

func.func @step_of_a_scan(%x: tensor<8xf32>, %start: f32) -> f32 {
  %last = scan.scan %t to 4 state(%s = %start : f32) {
    %v = graph.extract %x[%t * 2 + 1] : tensor<8xf32>
    scan.next %v : f32
  }
  return %last : f32
}

func.func @narrow_index(%table: tensor<256xf32>, %byte: ui8) -> f32 {
  %i = graph.convert %byte : ui8 to index
  %v = graph.extract %table[%i] : tensor<256xf32>
  return %v : f32
}
