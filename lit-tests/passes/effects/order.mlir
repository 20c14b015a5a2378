// No pass drops, repeats or reorders an effect. `%check-pass` compares what is printed. Each function tempts the passes
// that its comment names.

// RUN: %check-pass %s --canonicalize
// RUN: %check-pass %s --cse --dce --hoist-invariants
// RUN: %check-pass %s --raise-scans --canonicalize
// RUN: %check-pass %s --shorten-traces --recompute-traces --unroll-scans --cse
// RUN: %check-pass %s --sink-into-branches --merge-branches --branches-to-selects
// RUN: %check-pass %s --hoist-sequence-work --sink-trace-work
// RUN: %check-pass %s --merge-scans --merge-states

// The same holds of whole pipelines.
// RUN: terrace run %s --input 0.5 --input '[1, 2, 3, 4]' --input true --strict-fp --backend interp > %t.expected
// RUN: FileCheck %s < %t.expected
// RUN: terrace run %s --input 0.5 --input '[1, 2, 3, 4]' --input true --strict-fp 2>&1 | diff - %t.expected
// RUN: terrace run %s --input 0.5 --input '[1, 2, 3, 4]' --input true --strict-fp --backend gpu-sim | diff - %t.expected

func.func @main(%x: tensor<f32>, %xs: tensor<4xf32>, %c: i1) {
  call @equal_and_unused(%x) : (tensor<f32>) -> ()
  call @invariant(%x) : (tensor<f32>) -> ()
  call @in_a_test() : () -> ()
  call @first_row(%xs) : (tensor<4xf32>) -> ()
  call @cheap_row(%xs) : (tensor<4xf32>) -> ()
  call @bulk(%xs) : (tensor<4xf32>) -> ()
  call @twin_scans(%xs) : (tensor<4xf32>) -> ()
  call @twin_states(%x) : (tensor<f32>) -> ()
  call @branches(%x, %c) : (tensor<f32>, i1) -> ()
  call @carried(%xs) : (tensor<4xf32>) -> ()
  return
}

// cse and dce.
// CHECK:      twice: 0.5
// CHECK-NEXT: twice: 0.5
// CHECK-NEXT: third: 1.0
func.func @equal_and_unused(%x: tensor<f32>) {
  %me = effect.rank
  %double = graph.add %x, %x : tensor<f32>
  effect.print "twice"(%x) : tensor<f32>
  effect.print "twice"(%x) : tensor<f32>
  effect.send %x to %me tag 0 : tensor<f32>
  effect.send %x to %me tag 0 : tensor<f32>
  effect.send %double to %me tag 0 : tensor<f32>
  %first = effect.receive from %me tag 0 : tensor<f32>
  %second = effect.receive from %me tag 0 : tensor<f32>
  %third = effect.receive from %me tag 0 : tensor<f32>
  effect.print "third"(%third) : tensor<f32>
  return
}

// hoist-invariants, unroll, and the removal of loops without results or steps.
// CHECK-NEXT: invariant: 0.5
// CHECK-NEXT: invariant: 0.5
func.func @invariant(%x: tensor<f32>) {
  scan.for %i = 0 to 2 {
    effect.print "invariant"(%x) : tensor<f32>
    scan.yield
  }
  scan.scan %t to 0 {
    effect.print "never"()
    scan.next
  }
  return
}

// raise-scans, which would drop the test of a counted loop.
// CHECK-NEXT: test
// CHECK-NEXT: step
// CHECK-NEXT: test
// CHECK-NEXT: step
// CHECK-NEXT: test
func.func @in_a_test() {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %two = graph.constant 2 : i32
  %last = scan.while state(%i = %zero : i32) {
    effect.print "test"()
    %go = graph.compare lt, %i, %two : i32
    scan.yield %go : i1
  } do(%i) {
    effect.print "step"()
    %next = graph.add %i, %one : i32
    scan.yield %next : i32
  }
  return
}

// shorten-traces, which would end the scan after the only row that is read.
// CHECK-NEXT: row: 1.0
// CHECK-NEXT: row: 2.0
// CHECK-NEXT: row: 3.0
// CHECK-NEXT: row: 4.0
// CHECK-NEXT: first: [1.0]
func.func @first_row(%xs: tensor<4xf32>) {
  %ys = scan.scan %t to 4 sequence(%x = %xs : tensor<4xf32>) trace(tensor<4xf32>) {
    effect.print "row"(%x) : tensor<f32>
    %y = graph.mul %x, %x : tensor<f32>
    scan.next emit %y : tensor<f32>
  }
  %first = graph.slice %ys[0] sizes [1] strides [1] : tensor<4xf32> -> tensor<1xf32>
  effect.print "first"(%first) : tensor<1xf32>
  return
}

// recompute-traces, which would receive again in the second scan.
// CHECK-NEXT: again: 1.0, 1.0
// CHECK-NEXT: again: 4.0, 4.0
func.func @cheap_row(%xs: tensor<4xf32>) {
  %me = effect.rank
  %ys, %zs = scan.scan %t to 2 sequence(%x = %xs : tensor<4xf32>) trace(tensor<2xf32>) trace(tensor<2xf32>) {
    %y = graph.mul %x, %x : tensor<f32>
    effect.send %y to %me tag 1 : tensor<f32>
    %z = effect.receive from %me tag 1 : tensor<f32>
    scan.next emit %y, %z : tensor<f32>, tensor<f32>
  }
  scan.scan %t to 2 sequence(%y = %ys : tensor<2xf32>) sequence(%z = %zs : tensor<2xf32>) {
    effect.print "again"(%y, %z) : tensor<f32>, tensor<f32>
    scan.next
  }
  return
}

// hoist-sequence-work and sink-trace-work, which move the square roots and nothing else.
// CHECK-NEXT: root: 1.0
// CHECK-NEXT: root: 2.0
// CHECK-NEXT: root: 3.0
// CHECK-NEXT: root: 4.0
// CHECK-NEXT: roots: [1.0, 2.0, 3.0, 4.0]
func.func @bulk(%xs: tensor<4xf32>) {
  %roots = scan.scan %t to 4 sequence(%x = %xs : tensor<4xf32>) trace(tensor<4xf32>) {
    %square = graph.mul %x, %x : tensor<f32>
    %root = graph.sqrt %square : tensor<f32>
    effect.print "root"(%root) : tensor<f32>
    %all = effect.all_reduce sum %square : tensor<f32>
    %late = graph.sqrt %all : tensor<f32>
    scan.next emit %late : tensor<f32>
  }
  effect.print "roots"(%roots) : tensor<4xf32>
  return
}

// merge-scans, which would interleave the steps.
// CHECK-NEXT: left: 1.0
// CHECK-NEXT: left: 2.0
// CHECK-NEXT: right: 1.0
// CHECK-NEXT: right: 2.0
func.func @twin_scans(%xs: tensor<4xf32>) {
  scan.scan %t to 2 sequence(%x = %xs : tensor<4xf32>) {
    effect.print "left"(%x) : tensor<f32>
    scan.next
  }
  scan.scan %t to 2 sequence(%x = %xs : tensor<4xf32>) {
    effect.print "right"(%x) : tensor<f32>
    scan.next
  }
  return
}

// merge-states, to which two receives look alike.
// CHECK-NEXT: states: 0.5, -0.5
func.func @twin_states(%x: tensor<f32>) {
  %me = effect.rank
  %minus = graph.neg %x : tensor<f32>
  %a, %b = scan.scan %t to 100 state(%p = %x : tensor<f32>, %q = %x : tensor<f32>) {
    effect.send %x to %me tag 2 : tensor<f32>
    effect.send %minus to %me tag 2 : tensor<f32>
    %first = effect.receive from %me tag 2 : tensor<f32>
    %second = effect.receive from %me tag 2 : tensor<f32>
    scan.next %first, %second : tensor<f32>, tensor<f32>
  }
  effect.print "states"(%a, %b) : tensor<f32>, tensor<f32>
  return
}

// merge-branches and branches-to-selects, and sink-into-branches, since only one arm uses what is received.
// CHECK-NEXT: then
// CHECK-NEXT: between
// CHECK-NEXT: then again
// CHECK-NEXT: left over: -0.5
func.func @branches(%x: tensor<f32>, %c: i1) {
  %me = effect.rank
  %minus = graph.neg %x : tensor<f32>
  effect.send %x to %me tag 3 : tensor<f32>
  effect.send %minus to %me tag 3 : tensor<f32>
  %got = effect.receive from %me tag 3 : tensor<f32>
  scan.if %c {
    effect.print "then"()
    scan.yield
  } else {
    effect.print "else"(%got) : tensor<f32>
    scan.yield
  }
  effect.print "between"()
  scan.if %c {
    effect.print "then again"()
    scan.yield
  }
  %rest = effect.receive from %me tag 3 : tensor<f32>
  effect.print "left over"(%rest) : tensor<f32>
  return
}

// bufferize: a result of the host outlives the next run of its op.
// CHECK-NEXT: carried: [1.0, 2.0, 3.0, 4.0], [2.0, 4.0, 6.0, 8.0]
// CHECK-NEXT: carried: [2.0, 4.0, 6.0, 8.0], [4.0, 8.0, 12.0, 16.0]
// CHECK-NOT:  {{.}}
func.func @carried(%xs: tensor<4xf32>) {
  %zero = graph.constant 0 : index
  %ranks = effect.ranks
  %last = scan.for %i = 0 to %ranks + 1 state(%old = %xs : tensor<4xf32>) {
    %double = graph.add %old, %old : tensor<4xf32>
    %new = effect.broadcast %double from %zero : tensor<4xf32>
    effect.print "carried"(%old, %new) : tensor<4xf32>, tensor<4xf32>
    scan.yield %new : tensor<4xf32>
  }
  return
}
