// RUN: %round-trip

// CHECK:      func.func @branches(%arg0: i1, %arg1: index, %arg2: f32) -> f32
// CHECK-NEXT:   scan.if %arg0 {
// CHECK-NEXT:     scan.assert %arg0, "it \22holds\22"
// CHECK-NEXT:     scan.yield
// CHECK-NEXT:   }
// CHECK-NEXT:   %0 = scan.if %arg0 -> f32 {
// CHECK-NEXT:     scan.yield %arg2 : f32
// CHECK-NEXT:   } else {
// CHECK-NEXT:     %1 = graph.neg %arg2 : f32
// CHECK-NEXT:     scan.yield %1 : f32
// CHECK-NEXT:   }
// CHECK-NEXT:   %2 = scan.switch %arg1 -> f32 case {
// CHECK-NEXT:     scan.yield %arg2 : f32
// CHECK-NEXT:   } default {
// CHECK-NEXT:     scan.yield %0 : f32
// CHECK-NEXT:   }
// CHECK-NEXT:   return %2 : f32
func.func @branches(%c: i1, %i: index, %x: f32) -> f32 {
  scan.if %c {
    scan.assert %c, "it \"holds\""
    scan.yield
  }
  %chosen = scan.if %c -> f32 {
    scan.yield %x : f32
  } else {
    %negated = graph.neg %x : f32
    scan.yield %negated : f32
  }
  %picked = scan.switch %i -> f32 case {
    scan.yield %x : f32
  } default {
    scan.yield %chosen : f32
  }
  return %picked : f32
}

// CHECK:      func.func @loops(%arg0: index, %arg1: f32, %arg2: i1) -> f32
// CHECK-NEXT:   %0:2 = scan.for %arg3 = 1 to %arg0 - 1 step 2 state(%arg4 = %arg1 : f32, %arg5 = %arg1 : f32) {
// CHECK-NEXT:     scan.yield %arg5, %arg4 : f32, f32
// CHECK-NEXT:   }
// CHECK-NEXT:   %1 = scan.while state(%arg6 = %0#1 : f32) {
// CHECK-NEXT:     scan.yield %arg2 : i1
// CHECK-NEXT:   } do(%arg7) {
// CHECK-NEXT:     scan.yield %arg7 : f32
// CHECK-NEXT:   }
// CHECK-NEXT:   scan.parallel %arg8 to %arg0 * 2 {
// CHECK-NEXT:     scan.yield
// CHECK-NEXT:   }
// CHECK-NEXT:   return %1 : f32
func.func @loops(%n: index, %x: f32, %go: i1) -> f32 {
  %swapped:2 = scan.for %i = 1 to %n - 1 step 2 state(%a = %x : f32, %b = %x : f32) {
    scan.yield %b, %a : f32, f32
  }
  %last = scan.while state(%a = %swapped#1 : f32) {
    scan.yield %go : i1
  } do(%b) {
    scan.yield %b : f32
  }
  scan.parallel %i to 2 * %n {
    scan.yield
  }
  return %last : f32
}

// CHECK:      func.func @taps(%arg0: tensor<9xf32>, %arg1: tensor<2xf32>)
// CHECK-NEXT:   %0:2 = scan.scan %arg2 to 7
// CHECK-NEXT:       sequence(%arg3, %arg4 = %arg0 backward taps [-1, 1] : tensor<9xf32>)
// CHECK-NEXT:       state(%arg5, %arg6 = %arg1 taps [-1, -2] : tensor<2xf32>)
// CHECK-NEXT:       trace(backward tensor<7xf32>) {
// CHECK-NEXT:     scan.next %arg3 : tensor<f32> emit %arg6 : tensor<f32>
func.func @taps(%xs: tensor<9xf32>, %start: tensor<2xf32>) {
  %last, %trace = scan.scan %t to 7
      sequence(%before, %after = %xs backward taps [-1, 1] : tensor<9xf32>)
      state(%y1, %y2 = %start taps [-1, -2] : tensor<2xf32>)
      trace(backward tensor<7xf32>) {
    scan.next %before : tensor<f32> emit %y2 : tensor<f32>
  }
  return
}

// CHECK:      func.func @until(%arg0: tensor<?xf32>, %arg1: index, %arg2: i1)
// CHECK-NEXT:   %0:2 = scan.scan %arg3
// CHECK-NEXT:       state(%arg4 = %arg0 : tensor<?xf32>)
// CHECK-NEXT:       trace(tensor<?x?xf32> sizes(%arg1)) {
// CHECK-NEXT:     scan.next %arg4 : tensor<?xf32> emit %arg4 : tensor<?xf32> until %arg2
func.func @until(%start: tensor<?xf32>, %n: index, %done: i1) {
  %last, %trace = scan.scan %t state(%y = %start : tensor<?xf32>) trace(tensor<?x?xf32> sizes(%n)) {
    scan.next %y : tensor<?xf32> emit %y : tensor<?xf32> until %done
  }
  return
}
