// Reverse mode computes values again, but runs each effect once. `backends/mpi` checks the values among several ranks.

// RUN: terrace run %s --input 3 --backend interp > %t.expected
// RUN: FileCheck %s < %t.expected
// RUN: terrace run %s --input 3 | diff - %t.expected
// RUN: terrace run %s --input 3 --backend gpu-sim | diff - %t.expected

func.func @main(%x: tensor<f64>) {
  // A request is not dropped with its results.
  // CHECK:      step: 3.0
  // CHECK-NEXT: step: 9.0
  %unused:2 = autodiff.reverse @in_a_scan(%x) wrt [0] : (tensor<f64>) -> (tensor<f64>, tensor<f64>)

  // CHECK-NEXT: step: 3.0
  // CHECK-NEXT: step: 9.0
  // CHECK-NEXT: second order: 108.0, 108.0
  %one = graph.constant dense<1.0> : tensor<f64>
  %a:2 = autodiff.reverse @slope(%x) wrt [0] : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "second order"(%a#0, %a#1) : tensor<f64>, tensor<f64>

  // CHECK-NEXT: step: 3.0
  // CHECK-NEXT: step: 9.0
  // CHECK-NEXT: forward: 81.0, 108.0
  %b:2 = autodiff.forward @in_a_scan(%x) wrt [0] tangents(%one) : (tensor<f64>, tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "forward"(%b#0, %b#1) : tensor<f64>, tensor<f64>

  // CHECK-NEXT: test
  // CHECK-NEXT: inner: 3.0
  // CHECK-NEXT: test
  // CHECK-NEXT: inner: 9.0
  // CHECK-NEXT: test
  // CHECK-NEXT: while: 81.0, 108.0
  %c:2 = autodiff.reverse @in_a_while(%x) wrt [0] : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "while"(%c#0, %c#1) : tensor<f64>, tensor<f64>

  // CHECK-NEXT: until: 3.0
  // CHECK-NEXT: until: 9.0
  // CHECK-NEXT: until: 27.0
  // CHECK-NEXT: until: 81.0
  // CHECK-NEXT: checkpoint: 243.0, 405.0
  %d:2 = autodiff.reverse @until(%x) wrt [0] checkpoint : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "checkpoint"(%d#0, %d#1) : tensor<f64>, tensor<f64>

  // CHECK-NEXT: stretch: 3.0
  // CHECK-NEXT: stretch: 9.0
  // CHECK-NEXT: stretch: 27.0
  // CHECK-NEXT: stretch: 81.0
  // CHECK-NEXT: stretches: 243.0, 405.0
  %g:2 = autodiff.reverse @counted(%x) wrt [0] checkpoint : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "stretches"(%g#0, %g#1) : tensor<f64>, tensor<f64>

  // CHECK-NEXT: received: 48.0, 16.0
  %e:2 = autodiff.reverse @received(%x) wrt [0] checkpoint : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "received"(%e#0, %e#1) : tensor<f64>, tensor<f64>

  // CHECK-NEXT: dynamic: 81.0, 108.0
  // CHECK-NOT:  {{.}}
  %f:2 = autodiff.reverse @dynamic(%x) wrt [0] : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  effect.print "dynamic"(%f#0, %f#1) : tensor<f64>, tensor<f64>
  return
}

func.func private @in_a_scan(%x: tensor<f64>) -> tensor<f64> {
  %last = scan.scan %t to 2 state(%y = %x : tensor<f64>) {
    effect.print "step"(%y) : tensor<f64>
    %all = effect.all_reduce product %y : tensor<f64>
    %next = graph.mul %all, %all : tensor<f64>
    scan.next %next : tensor<f64>
  }
  return %last : tensor<f64>
}

func.func private @slope(%x: tensor<f64>) -> tensor<f64> {
  %y, %slope = autodiff.reverse @in_a_scan(%x) wrt [0] : (tensor<f64>) -> (tensor<f64>, tensor<f64>)
  return %slope : tensor<f64>
}

func.func private @is_small(%y: tensor<f64>, %limit: f64) -> i1 {
  %number = graph.extract %y[] : tensor<f64>
  %small = graph.compare lt, %number, %limit : f64
  return %small : i1
}

// The loop runs twice, and the branch three times.
func.func private @in_a_while(%x: tensor<f64>) -> tensor<f64> {
  %limit = graph.constant 50.0 : f64
  %last = scan.while state(%y = %x : tensor<f64>) {
    effect.print "test"()
    %go = func.call @is_small(%y, %limit) : (tensor<f64>, f64) -> i1
    scan.yield %go : i1
  } do(%y) {
    %small = func.call @is_small(%y, %limit) : (tensor<f64>, f64) -> i1
    %next = scan.if %small -> tensor<f64> {
      %most = effect.all_reduce max %y : tensor<f64>
      effect.print "inner"(%most) : tensor<f64>
      %square = graph.mul %y, %y : tensor<f64>
      scan.yield %square : tensor<f64>
    } else {
      scan.yield %y : tensor<f64>
    }
    scan.yield %next : tensor<f64>
  }
  return %last : tensor<f64>
}

func.func private @until(%x: tensor<f64>) -> tensor<f64> {
  %limit = graph.constant 50.0 : f64
  %last = scan.scan %t state(%y = %x : tensor<f64>) {
    effect.print "until"(%y) : tensor<f64>
    %next = graph.mul %y, %x : tensor<f64>
    %small = func.call @is_small(%y, %limit) : (tensor<f64>, f64) -> i1
    %stop = graph.not %small : i1
    scan.next %next : tensor<f64> until %stop
  }
  return %last : tensor<f64>
}

func.func private @counted(%x: tensor<f64>) -> tensor<f64> {
  %last = scan.for %i = 0 to 4 state(%y = %x : tensor<f64>) {
    effect.print "stretch"(%y) : tensor<f64>
    %next = graph.mul %y, %x : tensor<f64>
    scan.yield %next : tensor<f64>
  }
  return %last : tensor<f64>
}

// A second receive would find nothing.
func.func private @received(%x: tensor<f64>) -> tensor<f64> {
  %me = effect.rank
  %two = graph.constant dense<2.0> : tensor<f64>
  scan.for %i = 0 to 4 {
    effect.send %two to %me tag 0 : tensor<f64>
    scan.yield
  }
  %last = scan.scan %t to 4 state(%y = %x : tensor<f64>) {
    %factor = effect.receive from %me tag 0 : tensor<f64>
    %next = graph.mul %y, %factor : tensor<f64>
    scan.next %next : tensor<f64>
  }
  return %last : tensor<f64>
}

func.func private @dynamic(%x: tensor<f64>) -> tensor<f64> {
  %zero = graph.constant 0.0 : f64
  %start = effect.all_gather %x : tensor<f64>
  %last = scan.scan %t to 2 state(%y = %start : tensor<?xf64>) {
    %all = effect.all_gather %y : tensor<?xf64>
    %squares = graph.mul %all, %all : tensor<?x?xf64>
    %next = graph.reduce %squares from %zero over [0] : tensor<?x?xf64> -> tensor<?xf64> combine graph.add
    scan.next %next : tensor<?xf64>
  }
  %total = graph.reduce %last from %zero over [0] : tensor<?xf64> -> tensor<f64> combine graph.add
  return %total : tensor<f64>
}
