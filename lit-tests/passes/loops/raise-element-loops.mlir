// RUN: terrace-opt %s --raise-element-loops --canonicalize | FileCheck %s
// RUN: %check-pass %s --raise-element-loops

// The steps that pass the check become a nest. The others run as written.
// CHECK-LABEL: @checked
// CHECK: graph.min
// CHECK: structured.nest
// CHECK-NOT: scan.assert
// CHECK: scan.for
// CHECK: scan.assert {{.*}} "index out of range"
func.func @checked(%x: memref<?xf32>, %y: memref<?xf32>) {
  %n = buffer.dim %x, 0 : memref<?xf32>
  %size = buffer.dim %y, 0 : memref<?xf32>
  scan.for %i = 0 to %n {
    %inside = graph.compare lt, %i, %size : index
    scan.assert %inside, "index out of range"
    %a = buffer.load %x[%i] : memref<?xf32>
    %b = buffer.load %y[%i] : memref<?xf32>
    %sum = graph.add %a, %b : f32
    buffer.store %sum, %y[%i] : memref<?xf32>
    scan.yield
  }
  return
}

// CHECK-LABEL: @clamped_stencil
// CHECK: buffer.store {{.*}}, %arg1[0]
// CHECK: structured.nest ([[I:%arg[0-9]+]] < 18)
// CHECK-NEXT: buffer.load %arg0{{\[}}[[I]]]
// CHECK-NEXT: buffer.load %arg0{{\[}}[[I]] + 2]
// CHECK: buffer.store {{.*}}, %arg1[19]
func.func @clamped_stencil(%x: memref<20xf32>, %y: memref<20xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = arith.constant 19 : index
  scan.for %i = 0 to 20 {
    %before = graph.sub %i, %one : index
    %after = graph.add %i, %one : index
    %left = graph.max %before, %zero : index
    %right = graph.min %after, %last : index
    %a = buffer.load %x[%left] : memref<20xf32>
    %b = buffer.load %x[%right] : memref<20xf32>
    %sum = graph.add %a, %b : f32
    buffer.store %sum, %y[%i] : memref<20xf32>
    scan.yield
  }
  return
}

// An index of eight bits is the position only until it wraps.
// CHECK-LABEL: @wraps
// CHECK: structured.nest ({{.*}} < 256)
// CHECK: scan.for {{.*}} = 256 to 300
func.func @wraps(%x: memref<256xf32>, %y: memref<300xf32>) {
  scan.for %i = 0 to 300 {
    %byte = graph.convert %i : index to ui8
    %j = graph.convert %byte : ui8 to index
    %a = buffer.load %x[%j] : memref<256xf32>
    buffer.store %a, %y[%i] : memref<300xf32>
    scan.yield
  }
  return
}

// CHECK-LABEL: @conditional_store
// CHECK: structured.nest ({{.*}} < 9, {{.*}} < 5)
// CHECK: graph.select
// CHECK-NEXT: buffer.store
// CHECK-NOT: scan.for
func.func @conditional_store(%x: memref<9x9xi32>, %y: memref<9x9xi32>) {
  scan.for %i = 0 to 9 {
    scan.for %j = 0 to 5 {
      %a = buffer.load %x[%i, %j] : memref<9x9xi32>
      %b = buffer.load %x[%j, %i] : memref<9x9xi32>
      %is_less = graph.compare lt, %a, %b : i32
      scan.if %is_less {
        buffer.store %a, %y[%i, %j] : memref<9x9xi32>
        scan.yield
      }
      scan.yield
    }
    scan.yield
  }
  return
}

// CHECK-LABEL: @exact_reductions
// CHECK: structured.nest (reduce {{.*}} < 20)
// CHECK-NOT: scan.for
func.func @exact_reductions(%x: memref<20xf32>, %start: memref<f32>, %largest: memref<f32>, %count: memref<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %first = buffer.load %start[] : memref<f32>
  %m, %c = scan.for %i = 0 to 20 state(%most = %first : f32, %above = %zero : i32) {
    %a = buffer.load %x[%i] : memref<20xf32>
    %greater = graph.max %most, %a : f32
    %is_above = graph.compare gt, %a, %first : f32
    %more = graph.add %above, %one : i32
    %next = graph.select %is_above, %more, %above : i32
    scan.yield %greater, %next : f32, i32
  }
  buffer.store %m, %largest[] : memref<f32>
  buffer.store %c, %count[] : memref<i32>
  return
}

// CHECK-LABEL: @product
// CHECK: structured.nest ({{.*}} < 8, {{.*}} < 9, reduce {{.*}} < 10) ordered
// CHECK: graph.fma
// CHECK-NOT: scan.for
func.func @product(%a: memref<8x10xf32>, %b: memref<10x9xf32>, %c: memref<8x9xf32>) {
  %zero = arith.constant 0.0 : f32
  scan.for %i = 0 to 8 {
    scan.for %j = 0 to 9 {
      %sum = scan.for %k = 0 to 10 state(%s = %zero : f32) {
        %x = buffer.load %a[%i, %k] : memref<8x10xf32>
        %y = buffer.load %b[%k, %j] : memref<10x9xf32>
        %next = graph.fma %x, %y, %s : f32
        scan.yield %next : f32
      }
      buffer.store %sum, %c[%i, %j] : memref<8x9xf32>
      scan.yield
    }
    scan.yield
  }
  return
}

// The loop that accumulates in memory goes outside.
// CHECK-LABEL: @interchanged
// CHECK: scan.for {{.*}} = 0 to 10
// CHECK-NEXT: structured.nest ({{.*}} < 9)
func.func @interchanged(%a: memref<10x9xf32>, %sums: memref<9xf32>) {
  scan.for %j = 0 to 9 {
    scan.for %k = 0 to 10 {
      %x = buffer.load %a[%k, %j] : memref<10x9xf32>
      %s = buffer.load %sums[%j] : memref<9xf32>
      %next = graph.add %s, %x : f32
      buffer.store %next, %sums[%j] : memref<9xf32>
      scan.yield
    }
    scan.yield
  }
  return
}

// A step reads what the last one wrote, so the loop stays. The check goes, and that element becomes a state.
// CHECK-LABEL: @recurrence
// CHECK-NOT: structured.nest
// CHECK: scan.for {{.*}} state(
// CHECK-NOT: scan.assert
// CHECK: scan.for
// CHECK: scan.assert
// CHECK-NOT: structured.nest
func.func @recurrence(%x: memref<?xf32>, %y: memref<?xf32>) {
  %n = buffer.dim %x, 0 : memref<?xf32>
  %size = buffer.dim %y, 0 : memref<?xf32>
  scan.for %i = 1 to %n {
    %inside = graph.compare lt, %i, %size : index
    scan.assert %inside, "index out of range"
    %a = buffer.load %x[%i] : memref<?xf32>
    %b = buffer.load %y[%i - 1] : memref<?xf32>
    %sum = graph.add %a, %b : f32
    buffer.store %sum, %y[%i] : memref<?xf32>
    scan.yield
  }
  return
}

// A second store may change the element before the next step reads it.
// CHECK-LABEL: @overwritten
// CHECK-NOT: state(
func.func @overwritten(%x: memref<20xi32>, %y: memref<20xi32>) {
  scan.for %i = 1 to 20 {
    %a = buffer.load %x[%i] : memref<20xi32>
    %b = buffer.load %y[%i - 1] : memref<20xi32>
    %sum = graph.add %a, %b : i32
    buffer.store %sum, %y[%i] : memref<20xi32>
    buffer.store %a, %y[5] : memref<20xi32>
    scan.yield
  }
  return
}

// CHECK-LABEL: @float_sum
// CHECK-NOT: structured.nest
func.func @float_sum(%x: memref<20xf32>, %total: memref<f32>) {
  %zero = arith.constant 0.0 : f32
  %sum = scan.for %i = 0 to 20 state(%s = %zero : f32) {
    %a = buffer.load %x[%i] : memref<20xf32>
    %next = graph.add %s, %a : f32
    scan.yield %next : f32
  }
  buffer.store %sum, %total[] : memref<f32>
  return
}

// CHECK-LABEL: @running_total
// CHECK-NOT: structured.nest
func.func @running_total(%x: memref<20xi32>, %y: memref<20xi32>) {
  %zero = arith.constant 0 : i32
  %sum = scan.for %i = 0 to 20 state(%s = %zero : i32) {
    %a = buffer.load %x[%i] : memref<20xi32>
    %next = graph.add %s, %a : i32
    buffer.store %next, %y[%i] : memref<20xi32>
    scan.yield %next : i32
  }
  return
}

// CHECK-LABEL: @histogram
// CHECK-NOT: structured.nest
func.func @histogram(%x: memref<20xui8>, %counts: memref<256xi32>) {
  %one = arith.constant 1 : i32
  scan.for %i = 0 to 20 {
    %byte = buffer.load %x[%i] : memref<20xui8>
    %bin = graph.convert %byte : ui8 to index
    %count = buffer.load %counts[%bin] : memref<256xi32>
    %more = graph.add %count, %one : i32
    buffer.store %more, %counts[%bin] : memref<256xi32>
    scan.yield
  }
  return
}

// Memory does not bound its steps, so it must stay a loop that can be cancelled.
// CHECK-LABEL: @no_memory
// CHECK-NOT: structured.nest
func.func @no_memory(%total: memref<i64>) {
  %zero = arith.constant 0 : i64
  %sum = scan.for %i = 0 to 100 state(%s = %zero : i64) {
    %a = graph.convert %i : index to i64
    %next = graph.add %s, %a : i64
    scan.yield %next : i64
  }
  buffer.store %sum, %total[] : memref<i64>
  return
}
