// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @counter
// CHECK:      scan.for %[[I:.*]] = 0 to 200
// CHECK-NEXT:   graph.extract %arg0[%[[I]]]
func.func @counter(%x: tensor<200xf32>, %start: f32) -> f32 {
  %zero = graph.constant 0 : i32
  %size = graph.constant 200 : i32
  %first = graph.constant 0 : index
  %last = graph.constant 199 : index
  %r = scan.for %i = 0 to 200 state(%sum = %start : f32) {
    %j = graph.convert %i : index to i32
    %is_negative = graph.compare lt, %j, %zero : i32
    %wrapped = graph.add %j, %size : i32
    %k = graph.select %is_negative, %wrapped, %j : i32
    %position = graph.convert %k : i32 to index
    %capped = graph.min %position, %last : index
    %inside = graph.max %capped, %first : index
    %term = graph.extract %x[%inside] : tensor<200xf32>
    %next = graph.add %sum, %term : f32
    scan.yield %next : f32
  }
  return %r : f32
}

// The counter does not fit, and goes one past the bound.
// CHECK-LABEL: @wraps
// CHECK: graph.compare lt
// CHECK: graph.min
func.func @wraps(%start: index) -> index {
  %zero = graph.constant 0 : i8
  %bound = graph.constant 127 : index
  %r = scan.for %i = 0 to 129 state(%sum = %start : index) {
    %j = graph.convert %i : index to i8
    %is_negative = graph.compare lt, %j, %zero : i8
    %capped = graph.min %i, %bound : index
    %term = graph.select %is_negative, %capped, %i : index
    %next = graph.add %sum, %term : index
    scan.yield %next : index
  }
  return %r : index
}

// A remainder has the sign of its dividend, so only the first comparison is decided.
// CHECK-LABEL: @remainder
// CHECK-NOT: graph.compare lt
// CHECK:     graph.compare ge
// CHECK:     graph.compare eq
func.func @remainder(%n: i32) -> (i1, i1, i1) {
  %zero = graph.constant 0 : i32
  %three = graph.constant 3 : i32
  %rest = graph.rem %n, %three : i32
  %a = graph.compare lt, %rest, %three : i32
  %b = graph.compare ge, %rest, %zero : i32
  %c = graph.compare eq, %rest, %zero : i32
  return %a, %b, %c : i1, i1, i1
}

// A size is not negative, and a product of two counters is bounded by their last values.
// CHECK-LABEL: @sizes_and_products
// CHECK-NOT: {{graph.max|graph.min}}
// CHECK:     return
func.func @sizes_and_products(%x: tensor<?xf32>) -> index {
  %zero = graph.constant 0 : index
  %bound = graph.constant 81 : index
  %n = graph.dim %x, 0 : tensor<?xf32>
  %start = graph.max %n, %zero : index
  %r = scan.for %i = 0 to 11 step 3 state(%sum = %start : index) {
    %square = graph.mul %i, %i : index
    %term = graph.min %square, %bound : index
    %next = graph.add %sum, %term : index
    scan.yield %next : index
  }
  return %r : index
}

// An assertion does not prove itself.
// CHECK-LABEL: @asserted
// CHECK:      %[[FITS:.*]] = graph.compare le
// CHECK-NEXT: scan.assert %[[FITS]]
func.func @asserted(%x: tensor<?xf32>) -> index {
  %n = graph.dim %x, 0 : tensor<?xf32>
  %limit = graph.constant 127 : index
  %fits = graph.compare le, %n, %limit : index
  scan.assert %fits, "too long"
  return %n : index
}
