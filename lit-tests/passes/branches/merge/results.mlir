// RUN: terrace-opt %s --merge-branches | FileCheck %s
// RUN: %check-pass %s --merge-branches

// What the later branch needs stays above, and what needs the earlier one goes below.
// CHECK-LABEL: @apart
// CHECK-NEXT: graph.exp
// CHECK-NEXT: :3 = scan.if
// CHECK-NEXT: %[[NEG:.*]] = graph.neg
// CHECK-NEXT: graph.mul %[[NEG]]
// CHECK-NOT: scan.if
// CHECK: graph.abs
func.func @apart(%c: i1, %x: f32, %y: f32) -> (f32, f32) {
  %a:2 = scan.if %c -> (f32, f32) {
    %n = graph.neg %x : f32
    scan.yield %n, %y : f32, f32
  } else {
    scan.yield %y, %x : f32, f32
  }
  %size = graph.abs %a#1 : f32
  %e = graph.exp %x : f32
  %b = scan.if %c -> f32 {
    %p = graph.mul %a#0, %e : f32
    scan.yield %p : f32
  } else {
    scan.yield %a#1 : f32
  }
  return %size, %b : f32, f32
}

// CHECK-LABEL: @opposite
// CHECK: :2 = scan.if %arg0
// CHECK-NEXT: scan.yield %arg1, %arg2
// CHECK-NEXT: else
// CHECK-NEXT: scan.yield %arg2, %arg2
func.func @opposite(%c: i1, %x: f32, %y: f32) -> (f32, f32) {
  %a = scan.if %c -> f32 { scan.yield %x : f32 } else { scan.yield %y : f32 }
  %not = graph.not %c : i1
  %b = scan.if %not -> f32 { scan.yield %a : f32 } else { scan.yield %y : f32 }
  return %a, %b : f32, f32
}

// Only switches with as many cases merge.
// CHECK-LABEL: @switches
// CHECK-NEXT: %0 = scan.switch
// CHECK: :2 = scan.switch
// CHECK-NOT: scan.switch
func.func @switches(%k: index, %x: i32, %y: i32, %z: i32) -> (i32, i32, i32) {
  %a = scan.switch %k -> i32 case { scan.yield %x : i32 } case { scan.yield %y : i32 } default { scan.yield %z : i32 }
  %b = scan.switch %k -> i32 case { scan.yield %x : i32 } default { scan.yield %y : i32 }
  %c = scan.switch %k -> i32 case { scan.yield %z : i32 } case { scan.yield %a : i32 } default { scan.yield %b : i32 }
  return %a, %b, %c : i32, i32, i32
}

// The op between them needs the first and feeds the second.
// CHECK-LABEL: @cycle
// CHECK: scan.if
// CHECK: graph.exp
// CHECK: scan.if
func.func @cycle(%c: i1, %x: f32, %y: f32) -> f32 {
  %a = scan.if %c -> f32 { scan.yield %x : f32 } else { scan.yield %y : f32 }
  %e = graph.exp %a : f32
  %b = scan.if %c -> f32 { scan.yield %e : f32 } else { scan.yield %y : f32 }
  return %b : f32
}

// CHECK-LABEL: @other_condition
// CHECK-COUNT-2: scan.if
func.func @other_condition(%c: i1, %d: i1, %x: f32, %y: f32) -> f32 {
  %a = scan.if %c -> f32 { scan.yield %x : f32 } else { scan.yield %y : f32 }
  %b = scan.if %d -> f32 { scan.yield %a : f32 } else { scan.yield %y : f32 }
  return %b : f32
}
