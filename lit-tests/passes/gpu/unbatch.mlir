// RUN: terrace-opt %s --set-target="gpu=true multiprocessors=1" --mark-batched-loops --insert-checks --lower-scans --unbatch --canonicalize --dce | FileCheck %s
// RUN: %check-pass %s --set-target="gpu=true multiprocessors=1" --mark-batched-loops --insert-checks --lower-scans --unbatch

// Each instance runs to its own end, so its step selects nothing. The work on either side goes along.
// CHECK-LABEL: @until_small
// CHECK-NOT: graph.abs
// CHECK: scan.for %[[I:.*]] = 0 to 9 state
// CHECK: graph.slice %arg0[%[[I]]] sizes [1]
// CHECK: graph.abs
// CHECK: scan.while
// CHECK-NOT: graph.select
// CHECK: graph.neg {{.*}} : tensor<1xf32>
// CHECK: graph.update %{{.*}}[%[[I]]]
func.func @until_small(%x: tensor<9xf32>) -> tensor<9xf32> {
  %half = graph.constant dense<0.5> : tensor<9xf32>
  %no = arith.constant false
  %start = graph.abs %x : tensor<9xf32>
  %small = scan.while state(%tested = %start : tensor<9xf32>) {
    %is_large = graph.compare gt, %tested, %half : tensor<9xf32>
    %any = graph.reduce %is_large from %no over [0] : tensor<9xi1> -> tensor<i1> combine graph.or
    %goes_on = graph.extract %any[] : tensor<i1>
    scan.yield %goes_on : i1
  } do(%y) {
    %is_large = graph.compare gt, %y, %half : tensor<9xf32>
    %less = graph.mul %y, %half : tensor<9xf32>
    %next = graph.select %is_large, %less, %y : tensor<9xf32>
    scan.yield %next : tensor<9xf32>
  }
  %negated = graph.neg %small : tensor<9xf32>
  return %negated : tensor<9xf32>
}

// The instances write their rows of the result, in its layout, as they go.
// CHECK-LABEL: @rows
// CHECK: %[[ALL:.*]] = structured.empty [9, 20]
// CHECK: scan.for %[[I:.*]] = 0 to 9 state(%[[WHOLE:.*]] = %[[ALL]]
// CHECK: scan.for %[[T:.*]] = 0 to 20 state({{.*}} = %[[WHOLE]] : tensor<9x20xf32>
// CHECK: graph.update %{{.*}}[%[[I]], %[[T]]]
func.func @rows(%start: tensor<9xf32>) -> tensor<9x20xf32> {
  %last, %trace = scan.scan %t to 20 state(%y = %start : tensor<9xf32>) trace(tensor<20x9xf32>) {
    %next = graph.sin %y : tensor<9xf32>
    scan.next %next : tensor<9xf32> emit %next : tensor<9xf32>
  }
  %rows = graph.transpose %trace dims [1, 0] : tensor<20x9xf32> -> tensor<9x20xf32>
  return %rows : tensor<9x20xf32>
}

// A batch that fills the GPU stores neither a sequence that it can compute nor a trace that it can total.
// CHECK-LABEL: @wide
// CHECK-NOT: graph.exp
// CHECK: scan.for %{{.*}} = 0 to 40
// CHECK: scan.for %{{.*}} = 0 to 20
// CHECK: graph.exp {{.*}} : tensor<1x1xf32>
// CHECK: graph.max {{.*}} : tensor<1x1xf32>
// CHECK-NOT: structured.empty
func.func @wide(%start: tensor<40xf32>, %logs: tensor<20x40xf32>, %least: f32) -> tensor<40xf32> {
  %xs = graph.exp %logs : tensor<20x40xf32>
  %last, %trace = scan.scan %t to 20 sequence(%x = %xs : tensor<20x40xf32>) state(%y = %start : tensor<40xf32>) trace(tensor<20x40xf32>) {
    %sum = graph.add %y, %x : tensor<40xf32>
    %next = graph.sin %sum : tensor<40xf32>
    scan.next %next : tensor<40xf32> emit %next : tensor<40xf32>
  }
  %most = graph.reduce %trace from %least over [0] : tensor<20x40xf32> -> tensor<40xf32> combine graph.max
  return %most : tensor<40xf32>
}

// An instance with a large state gets a block.
// CHECK-LABEL: @large_states
// CHECK: scan.for %{{.*}} = 0 to 9 {{.*}}kernel.threads = 64
func.func @large_states(%start: tensor<9x200xf32>) -> tensor<9x200xf32> {
  %last = scan.for %t = 0 to 20 state(%y = %start : tensor<9x200xf32>) {
    %turned = graph.reverse %y dims [1] : tensor<9x200xf32>
    %next = graph.sub %y, %turned : tensor<9x200xf32>
    scan.yield %next : tensor<9x200xf32>
  }
  return %last : tensor<9x200xf32>
}

// Each position reads another.
// CHECK-LABEL: @coupled
// CHECK-NOT: kernel.threads
func.func @coupled(%start: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %last = scan.for %t = 0 to 20 state(%y = %start : tensor<9x9xf32>) {
    %turned = graph.transpose %y dims [1, 0] : tensor<9x9xf32> -> tensor<9x9xf32>
    %next = graph.sub %y, %turned : tensor<9x9xf32>
    scan.yield %next : tensor<9x9xf32>
  }
  return %last : tensor<9x9xf32>
}

// All go on while any does, so none may stop by itself.
// CHECK-LABEL: @together
// CHECK-NOT: kernel.threads
func.func @together(%start: tensor<9xf32>) -> tensor<9xf32> {
  %half = graph.constant dense<0.5> : tensor<9xf32>
  %no = arith.constant false
  %small = scan.while state(%tested = %start : tensor<9xf32>) {
    %is_large = graph.compare gt, %tested, %half : tensor<9xf32>
    %any = graph.reduce %is_large from %no over [0] : tensor<9xi1> -> tensor<i1> combine graph.or
    %goes_on = graph.extract %any[] : tensor<i1>
    scan.yield %goes_on : i1
  } do(%y) {
    %less = graph.mul %y, %half : tensor<9xf32>
    scan.yield %less : tensor<9xf32>
  }
  return %small : tensor<9xf32>
}
