// RUN: terrace-opt %s --hoist-invariants | FileCheck %s
// RUN: %check-pass %s --hoist-invariants

// A load moves if the loop leaves its storage alone, and if it cannot fail or would have run anyway.

// CHECK-LABEL: @in_range
// CHECK: buffer.flatten
// CHECK-NEXT: buffer.load
// CHECK-NEXT: graph.sin
// CHECK: scan.for
func.func @in_range(%a: f32, %n: index) -> f32 {
  %from = buffer.alloc [4] : memref<4xf32>
  %to = buffer.alloc [4] : memref<4xf32>
  scan.for %i = 0 to 4 {
    buffer.store %a, %from[%i] : memref<4xf32>
    buffer.store %a, %to[%i] : memref<4xf32>
    scan.yield
  }
  scan.for %i = 0 to %n {
    %source = buffer.flatten %from[1] : memref<4xf32>
    %x = buffer.load %source[0] : memref<?xf32>
    %y = graph.sin %x : f32
    %target = buffer.flatten %to[0] : memref<4xf32>
    buffer.store %y, %target[%i] : memref<?xf32>
    scan.yield
  }
  %r = buffer.load %to[2] : memref<4xf32>
  return %r : f32
}

// CHECK-LABEL: @runs_anyway
// CHECK: buffer.flatten
// CHECK-NEXT: buffer.load
// CHECK-NEXT: graph.sin
// CHECK: scan.for
func.func @runs_anyway(%a: f32, %n: index) -> f32 {
  %from = buffer.alloc [4] : memref<4xf32>
  %to = buffer.alloc [4] : memref<4xf32>
  scan.for %i = 0 to 4 {
    buffer.store %a, %from[%i] : memref<4xf32>
    buffer.store %a, %to[%i] : memref<4xf32>
    scan.yield
  }
  scan.for %i = 0 to 4 {
    %source = buffer.flatten %from[1] : memref<4xf32>
    %x = buffer.load %source[%n - 1] : memref<?xf32>
    %y = graph.sin %x : f32
    %target = buffer.flatten %to[0] : memref<4xf32>
    buffer.store %y, %target[%i] : memref<?xf32>
    scan.yield
  }
  %r = buffer.load %to[2] : memref<4xf32>
  return %r : f32
}

// CHECK-LABEL: @written
// CHECK-COUNT-2: buffer.flatten
// CHECK-NEXT: scan.for
// CHECK: buffer.load
// CHECK-NEXT: graph.sin
func.func @written(%a: f32, %n: index) -> f32 {
  %from = buffer.alloc [4] : memref<4xf32>
  %to = buffer.alloc [4] : memref<4xf32>
  scan.for %i = 0 to 4 {
    buffer.store %a, %from[%i] : memref<4xf32>
    buffer.store %a, %to[%i] : memref<4xf32>
    scan.yield
  }
  scan.for %i = 0 to 4 {
    %source = buffer.flatten %from[1] : memref<4xf32>
    %x = buffer.load %source[0] : memref<?xf32>
    %y = graph.sin %x : f32
    %target = buffer.flatten %from[0] : memref<4xf32>
    buffer.store %y, %target[%i] : memref<?xf32>
    scan.yield
  }
  %r = buffer.load %from[2] : memref<4xf32>
  return %r : f32
}

// CHECK-LABEL: @may_not_run
// CHECK-COUNT-2: buffer.flatten
// CHECK-NEXT: scan.for
// CHECK: buffer.load
// CHECK-NEXT: graph.sin
func.func @may_not_run(%a: f32, %n: index) -> f32 {
  %from = buffer.alloc [4] : memref<4xf32>
  %to = buffer.alloc [4] : memref<4xf32>
  scan.for %i = 0 to 4 {
    buffer.store %a, %from[%i] : memref<4xf32>
    buffer.store %a, %to[%i] : memref<4xf32>
    scan.yield
  }
  scan.for %i = 3 to %n {
    %source = buffer.flatten %from[1] : memref<4xf32>
    %x = buffer.load %source[7] : memref<?xf32>
    %y = graph.sin %x : f32
    %target = buffer.flatten %to[0] : memref<4xf32>
    buffer.store %y, %target[%i] : memref<?xf32>
    scan.yield
  }
  %r = buffer.load %to[2] : memref<4xf32>
  return %r : f32
}

// CHECK-LABEL: @guarded
// CHECK-COUNT-2: buffer.flatten
// CHECK-NEXT: scan.for
// CHECK: buffer.load
// CHECK-NEXT: graph.sin
func.func @guarded(%a: f32, %n: index, %ok: i1) -> f32 {
  %from = buffer.alloc [4] : memref<4xf32>
  %to = buffer.alloc [4] : memref<4xf32>
  scan.for %i = 0 to 4 {
    buffer.store %a, %from[%i] : memref<4xf32>
    buffer.store %a, %to[%i] : memref<4xf32>
    scan.yield
  }
  scan.for %i = 0 to 4 {
    scan.assert %ok, "out of range"
    %source = buffer.flatten %from[1] : memref<4xf32>
    %x = buffer.load %source[%n - 1] : memref<?xf32>
    %y = graph.sin %x : f32
    %target = buffer.flatten %to[0] : memref<4xf32>
    buffer.store %y, %target[%i] : memref<?xf32>
    scan.yield
  }
  %r = buffer.load %to[2] : memref<4xf32>
  return %r : f32
}
