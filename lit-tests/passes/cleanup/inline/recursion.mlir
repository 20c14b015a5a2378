// RUN: terrace-opt %s --inline | FileCheck %s
// RUN: %check-pass %s --inline

// CHECK-LABEL: @main
// CHECK-NEXT: call @count_down
func.func @main(%n: i32) -> i32 {
  %r = call @count_down(%n) : (i32) -> i32
  return %r : i32
}

// The rest of the cycle is inlined into the function that stays.
// CHECK-LABEL: private @count_down
// CHECK: graph.sub
// CHECK-NEXT: call @count_down
// CHECK-NOT: @step
func.func private @count_down(%n: i32) -> i32 {
  %zero = graph.constant 0 : i32
  %more = graph.compare gt, %n, %zero : i32
  %r = scan.if %more -> i32 {
    %s = func.call @step(%n) : (i32) -> i32
    scan.yield %s : i32
  } else {
    scan.yield %n : i32
  }
  return %r : i32
}

func.func private @step(%n: i32) -> i32 {
  %one = graph.constant 1 : i32
  %m = graph.sub %n, %one : i32
  %r = call @count_down(%m) : (i32) -> i32
  return %r : i32
}
