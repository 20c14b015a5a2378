// RUN: terrace-opt %s --split-input-file --verify-diagnostics --differentiate

func.func private @f(%x: tensor<f32>, %c: i1) -> tensor<f32> {
  %y = scan.if %c -> tensor<f32> {
    // expected-error @+1 {{`effect.all_reduce` would have to run twice}}
    %all = effect.all_reduce sum %x : tensor<f32>
    %square = graph.mul %all, %all : tensor<f32>
    scan.yield %square : tensor<f32>
  } else {
    scan.yield %x : tensor<f32>
  }
  return %y : tensor<f32>
}

func.func @in_a_branch(%x: tensor<f32>, %c: i1) {
  %r:2 = autodiff.reverse @f(%x, %c) wrt [0] : (tensor<f32>, i1) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func private @f(%x: tensor<f32>) -> tensor<f32> {
  %outer = scan.scan %s to 3 state(%y = %x : tensor<f32>) {
    %inner = scan.scan %t to 3 state(%z = %y : tensor<f32>) {
      // expected-error @+1 {{`effect.all_reduce` would have to run twice}}
      %all = effect.all_reduce sum %z : tensor<f32>
      %square = graph.mul %all, %all : tensor<f32>
      scan.next %square : tensor<f32>
    }
    scan.next %inner : tensor<f32>
  }
  return %outer : tensor<f32>
}

func.func @in_an_inner_loop(%x: tensor<f32>) {
  %r:2 = autodiff.reverse @f(%x) wrt [0] : (tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func private @f(%x: tensor<f32>, %c: i1) -> tensor<f32> {
  %last = scan.scan %t to 3 state(%y = %x : tensor<f32>) {
    // expected-error @+1 {{`effect.all_reduce` would have to run twice}}
    %all = effect.all_reduce sum %y : tensor<f32>
    scan.next %all : tensor<f32> until %c
  }
  return %last : tensor<f32>
}

func.func @in_a_loop_that_is_counted_first(%x: tensor<f32>, %c: i1) {
  %r:2 = autodiff.reverse @f(%x, %c) wrt [0] : (tensor<f32>, i1) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func private @f(%x: tensor<f32>, %peer: index) -> tensor<f32> {
  // expected-error @+1 {{cannot differentiate `effect.send`}}
  effect.send %x to %peer tag 0 : tensor<f32>
  return %x : tensor<f32>
}

func.func @sent(%x: tensor<f32>, %peer: index) {
  %r:2 = autodiff.reverse @f(%x, %peer) wrt [0] : (tensor<f32>, index) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func private @shout() {
  // expected-error @+1 {{`effect.print` is an effect, in a function that must be pure}}
  effect.print "here"()
  return
}

func.func private @f(%x: f32) -> f32 {
  call @shout() : () -> ()
  return %x : f32
}

func.func @custom(%x: f32) {
  %y = autodiff.custom @f(%x) : (f32) -> f32
  return
}

// -----

func.func @unordered() {
  scan.parallel %i to 4 {
    // expected-error @+1 {{the steps of `scan.parallel` have no order}}
    effect.print "step"()
    scan.yield
  }
  return
}
