// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @constants
// CHECK-NEXT: graph.neg
// CHECK-NEXT: graph.exp
// CHECK-NEXT: return
func.func @constants(%x: f32) -> f32 {
  %true = graph.constant true
  %beyond = graph.constant -1 : index
  scan.assert %true, "it holds"
  %a = scan.if %true -> f32 {
    %n = graph.neg %x : f32
    scan.yield %n : f32
  } else {
    scan.yield %x : f32
  }
  %b = scan.switch %beyond -> f32 case {
    scan.yield %a : f32
  } default {
    %m = graph.exp %a : f32
    scan.yield %m : f32
  }
  return %b : f32
}

// CHECK-LABEL: @conditional
// CHECK-NEXT: graph.extract %arg0[]
// CHECK-NEXT: scan.if %0
// CHECK-NEXT: scan.yield %arg2
func.func @conditional(%flag: tensor<i1>, %x: f32, %y: f32) -> f32 {
  %number = graph.convert %flag : tensor<i1> to tensor<i32>
  %scalar = graph.extract %number[] : tensor<i32>
  %position = graph.convert %scalar : i32 to index
  %r = scan.switch %position -> f32 case {
    scan.yield %x : f32
  } default {
    scan.yield %y : f32
  }
  return %r : f32
}

// CHECK-LABEL: @results
// CHECK-NEXT: scan.if %arg0 -> f32
// CHECK: return %arg1, %0
func.func @results(%c: i1, %x: f32, %y: f32) -> (f32, f32) {
  %r:3 = scan.if %c -> (f32, f32, f32) {
    scan.yield %x, %y, %x : f32, f32, f32
  } else {
    scan.yield %x, %x, %y : f32, f32, f32
  }
  return %r#0, %r#2 : f32, f32
}
