// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize

// CHECK-LABEL: @nested_if
// CHECK-NEXT: scan.if
// CHECK-NEXT: scan.yield %arg1
// CHECK-NEXT: else
// CHECK-NEXT: scan.yield %arg2
func.func @nested_if(%c: i1, %x: f32, %y: f32, %z: f32) -> f32 {
  %not = graph.not %c : i1
  %r = scan.if %c -> f32 {
    %a = scan.if %c -> f32 { scan.yield %x : f32 } else { scan.yield %z : f32 }
    scan.yield %a : f32
  } else {
    %b = scan.if %not -> f32 { scan.yield %y : f32 } else { scan.yield %z : f32 }
    scan.yield %b : f32
  }
  return %r : f32
}

// Selects outside the branch, or on another condition, stay.
// CHECK-LABEL: @selects
// CHECK: scan.if
// CHECK-NEXT: scan.yield %arg2
// CHECK-NEXT: else
// CHECK-NEXT: graph.select %arg1
// CHECK: graph.select
func.func @selects(%c: tensor<i1>, %mask: tensor<8xi1>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %flag = graph.extract %c[] : tensor<i1>
  %all = graph.broadcast %c to [8] dims [] : tensor<i1> -> tensor<8xi1>
  %r = scan.if %flag -> tensor<8xf32> {
    %a = graph.select %all, %x, %y : tensor<8xf32>
    scan.yield %a : tensor<8xf32>
  } else {
    %b = graph.select %mask, %x, %y : tensor<8xf32>
    scan.yield %b : tensor<8xf32>
  }
  %s = graph.select %all, %y, %r : tensor<8xf32>
  return %s : tensor<8xf32>
}

// In the default the position is only known not to be 0.
// CHECK-LABEL: @nested_switch
// CHECK-NEXT: scan.switch
// CHECK-NEXT: scan.yield %arg1
// CHECK-NEXT: default
// CHECK-NEXT: scan.switch
func.func @nested_switch(%k: index, %x: i32, %y: i32, %z: i32) -> i32 {
  %r = scan.switch %k -> i32 case {
    %a = scan.switch %k -> i32 case { scan.yield %x : i32 } default { scan.yield %y : i32 }
    scan.yield %a : i32
  } default {
    %b = scan.switch %k -> i32 case { scan.yield %x : i32 } case { scan.yield %y : i32 } default { scan.yield %z : i32 }
    scan.yield %b : i32
  }
  return %r : i32
}

// CHECK-LABEL: @same_default
// CHECK: default
// CHECK-NEXT: scan.yield %arg2
func.func @same_default(%k: index, %x: i32, %y: i32, %z: i32) -> i32 {
  %r = scan.switch %k -> i32 case {
    scan.yield %z : i32
  } default {
    %b = scan.switch %k -> i32 case { scan.yield %x : i32 } default { scan.yield %y : i32 }
    scan.yield %b : i32
  }
  return %r : i32
}
