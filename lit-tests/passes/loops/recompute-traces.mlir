// RUN: terrace-opt %s --recompute-traces --dce | FileCheck %s
// RUN: %check-pass %s --recompute-traces --dce

!v = tensor<3xf32>
!vs = tensor<6x3xf32>

// The slope is emitted first, and is still computed from the value.
// CHECK-LABEL: @slope
// CHECK: graph.tanh
// CHECK-NEXT: scan.next
// CHECK: sequence(%[[Y:[a-z0-9]*]] = %{{.*}} backward
// CHECK-NEXT: state(
// CHECK-NEXT: %[[SQUARE:.*]] = graph.mul %[[Y]], %[[Y]]
// CHECK-NEXT: graph.sub %arg1, %[[SQUARE]]
func.func @slope(%start: !v, %one: !v) -> !v {
  %r:3 = scan.scan %t to 6 state(%h = %start : !v) trace(!vs, !vs) {
    %y = graph.tanh %h : !v
    %square = graph.mul %y, %y : !v
    %d = graph.sub %one, %square : !v
    scan.next %y : !v emit %d, %y : !v, !v
  }
  %g = scan.scan %t to 6 sequence(%d = %r#1 backward : !vs, %y = %r#2 backward : !vs) state(%a = %one : !v) {
    %p = graph.mul %a, %d : !v
    %q = graph.add %p, %y : !v
    scan.next %q : !v
  }
  return %g : !v
}

// The reader takes fewer steps, and passes the row straight on.
// CHECK-LABEL: @argument_with_taps
// CHECK-NOT: emit
// CHECK: graph.slice %arg0
// CHECK: graph.sub
// CHECK-NEXT: scan.next
func.func @argument_with_taps(%xs: tensor<9x3xf32>, %start: !v) -> (!v, !v, tensor<4x3xf32>) {
  %r:2 = scan.scan %t to 6 sequence(%x, %z = %xs backward taps [-1, 1] : tensor<9x3xf32>)
      state(%h = %start : !v) trace(!vs) {
    %d = graph.sub %x, %z : !v
    %y = graph.mul %h, %d : !v
    scan.next %y : !v emit %d : !v
  }
  %g:2 = scan.scan %t to 4 sequence(%d = %r#1 backward : !vs) state(%a = %start : !v) trace(tensor<4x3xf32>) {
    scan.next %d : !v emit %d : !v
  }
  return %r#0, %g#0, %g#1 : !v, !v, tensor<4x3xf32>
}

// The two traces lie in opposite orders, and are read in opposite orders. Their length depends on the data.
// CHECK-LABEL: @stops
// CHECK: emit %{{[0-9]*}} : tensor<3xf32> until
// CHECK: graph.neg
func.func @stops(%start: !v, %last: index) -> !v {
  %r:3 = scan.scan %t to 6 state(%h = %start : !v) trace(tensor<?x3xf32>, backward tensor<?x3xf32>) {
    %y = graph.sin %h : !v
    %n = graph.neg %y : !v
    %done = graph.compare gt, %t, %last : index
    scan.next %y : !v emit %y, %n : !v, !v until %done
  }
  %length = graph.dim %r#1, 0 : tensor<?x3xf32>
  %g = scan.scan %t to %length sequence(%y = %r#1 : tensor<?x3xf32>, %n = %r#2 backward : tensor<?x3xf32>)
      state(%a = %start : !v) {
    %p = graph.mul %a, %n : !v
    %q = graph.add %p, %y : !v
    scan.next %q : !v
  }
  return %g : !v
}

// One row is costly, one is read at another step, one is a result, and one needs a value that is not stored.
// CHECK-LABEL: @kept
// CHECK: emit %{{[0-9]*}}, %{{[0-9]*}}, %{{[0-9]*}}, %{{[0-9]*}}, %{{[0-9]*}} :
func.func @kept(%start: !v) -> (!v, !vs) {
  %r:6 = scan.scan %t to 6 state(%h = %start : !v) trace(!vs, !vs, !vs, !vs, !vs) {
    %y = graph.sin %h : !v
    %costly = graph.exp %y : !v
    %opposite = graph.neg %y : !v
    %returned = graph.abs %y : !v
    %hidden = graph.add %y, %h : !v
    scan.next %y : !v emit %y, %costly, %opposite, %returned, %hidden : !v, !v, !v, !v, !v
  }
  %g = scan.scan %t to 6
      sequence(%y = %r#1 : !vs, %c = %r#2 : !vs, %o = %r#3 backward : !vs, %e = %r#4 : !vs, %h = %r#5 : !vs)
      state(%a = %start : !v) {
    %0 = graph.mul %a, %y : !v
    %1 = graph.add %0, %c : !v
    %2 = graph.mul %1, %o : !v
    %3 = graph.add %2, %e : !v
    %4 = graph.sub %3, %h : !v
    scan.next %4 : !v
  }
  return %g, %r#4 : !v, !vs
}

// Reading the sines again would keep them alive as long as the trace is.
// CHECK-LABEL: @temporary_sequence
// CHECK: graph.neg
// CHECK: emit
func.func @temporary_sequence(%xs: !vs, %start: !v) -> !v {
  %sines = graph.sin %xs : !vs
  %r:2 = scan.scan %t to 6 sequence(%x = %sines : !vs) state(%h = %start : !v) trace(!vs) {
    %n = graph.neg %x : !v
    %y = graph.mul %h, %n : !v
    scan.next %y : !v emit %n : !v
  }
  %g = scan.scan %t to 6 sequence(%n = %r#1 backward : !vs) state(%a = %r#0 : !v) {
    %q = graph.sub %n, %a : !v
    scan.next %q : !v
  }
  return %g : !v
}

// Only the flag of each lane is stored, and not the whole mask.
// CHECK-LABEL: @broadcast_row
// CHECK: trace(tensor<3x2xi1>)
// CHECK-NOT: tensor<3x2x64xi1>
// CHECK: graph.broadcast {{.*}} to [2, 64] dims [0]
func.func @broadcast_row(%start: tensor<2xi1>, %x: tensor<2x64xi32>) -> tensor<2x64xi32> {
  %last, %masks = scan.scan %t to 3 state(%flags = %start : tensor<2xi1>) trace(tensor<3x2x64xi1>) {
    %next = graph.not %flags : tensor<2xi1>
    %mask = graph.broadcast %next to [2, 64] dims [0] : tensor<2xi1> -> tensor<2x64xi1>
    scan.next %next : tensor<2xi1> emit %mask : tensor<2x64xi1>
  }
  %r = scan.scan %t to 3 sequence(%m = %masks backward : tensor<3x2x64xi1>) state(%a = %x : tensor<2x64xi32>) {
    %twice = graph.add %a, %a : tensor<2x64xi32>
    %b = graph.select %m, %twice, %a : tensor<2x64xi32>
    scan.next %b : tensor<2x64xi32>
  }
  return %r : tensor<2x64xi32>
}
