// RUN: terrace-opt %s --raise-scans | FileCheck %s
// RUN: %check-pass %s --raise-scans --check-trials 12

// Of two counters, the one that must run out first gives the count. A first step that may be skipped moves to a branch.

// CHECK-LABEL: @optional_step
// CHECK: scan.if
// CHECK: scan.scan %{{[^ ]*}} to 6
func.func @optional_step(%flag: i1, %a: f32) -> (i32, i32, f32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %early = graph.constant 0 : i32
  %late = graph.constant 1 : i32
  %bound = graph.constant 7 : i32
  %limit = graph.constant 7 : i32
  %start = graph.select %flag, %early, %late : i32
  %r:3 = scan.while state(%i = %start : i32, %n = %zero : i32, %s = %a : f32) {
    %inside = graph.compare lt, %i, %bound : i32
    %allowed = graph.compare lt, %n, %limit : i32
    %go = graph.and %inside, %allowed : i1
    scan.yield %go : i1
  } do(%i, %n, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %i1 = graph.add %i, %one : i32
    %n1 = graph.add %n, %one : i32
    scan.yield %i1, %n1, %y : i32, i32, f32
  }
  return %r#0, %r#1, %r#2 : i32, i32, f32
}

// CHECK-LABEL: @limit_comes_first
// CHECK-NOT: scan.if
// CHECK: scan.scan %{{[^ ]*}} to 4
func.func @limit_comes_first(%flag: i1, %a: f32) -> (i32, i32, f32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %early = graph.constant 0 : i32
  %late = graph.constant 1 : i32
  %bound = graph.constant 7 : i32
  %limit = graph.constant 4 : i32
  %start = graph.select %flag, %early, %late : i32
  %r:3 = scan.while state(%i = %start : i32, %n = %zero : i32, %s = %a : f32) {
    %inside = graph.compare lt, %i, %bound : i32
    %allowed = graph.compare lt, %n, %limit : i32
    %go = graph.and %inside, %allowed : i1
    scan.yield %go : i1
  } do(%i, %n, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %i1 = graph.add %i, %one : i32
    %n1 = graph.add %n, %one : i32
    scan.yield %i1, %n1, %y : i32, i32, f32
  }
  return %r#0, %r#1, %r#2 : i32, i32, f32
}

// CHECK-LABEL: @either_may_come_first
// CHECK: scan.while
func.func @either_may_come_first(%flag: i1, %a: f32) -> (i32, i32, f32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %early = graph.constant 0 : i32
  %late = graph.constant 2 : i32
  %bound = graph.constant 7 : i32
  %limit = graph.constant 6 : i32
  %start = graph.select %flag, %early, %late : i32
  %r:3 = scan.while state(%i = %start : i32, %n = %zero : i32, %s = %a : f32) {
    %inside = graph.compare lt, %i, %bound : i32
    %allowed = graph.compare lt, %n, %limit : i32
    %go = graph.and %inside, %allowed : i1
    scan.yield %go : i1
  } do(%i, %n, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %i1 = graph.add %i, %one : i32
    %n1 = graph.add %n, %one : i32
    scan.yield %i1, %n1, %y : i32, i32, f32
  }
  return %r#0, %r#1, %r#2 : i32, i32, f32
}

// CHECK-LABEL: @starts_are_apart
// CHECK-NOT: scan.if
// CHECK: scan.scan
func.func @starts_are_apart(%flag: i1, %a: f32) -> (i32, i32, f32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %early = graph.constant 0 : i32
  %late = graph.constant 2 : i32
  %bound = graph.constant 7 : i32
  %limit = graph.constant 7 : i32
  %start = graph.select %flag, %early, %late : i32
  %r:3 = scan.while state(%i = %start : i32, %n = %zero : i32, %s = %a : f32) {
    %inside = graph.compare lt, %i, %bound : i32
    %allowed = graph.compare lt, %n, %limit : i32
    %go = graph.and %inside, %allowed : i1
    scan.yield %go : i1
  } do(%i, %n, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %i1 = graph.add %i, %one : i32
    %n1 = graph.add %n, %one : i32
    scan.yield %i1, %n1, %y : i32, i32, f32
  }
  return %r#0, %r#1, %r#2 : i32, i32, f32
}

// CHECK-LABEL: @too_long_to_unroll
// CHECK-NOT: scan.if
// CHECK: scan.scan
func.func @too_long_to_unroll(%flag: i1, %a: f32) -> (i32, i32, f32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %early = graph.constant 0 : i32
  %late = graph.constant 1 : i32
  %bound = graph.constant 70 : i32
  %limit = graph.constant 70 : i32
  %start = graph.select %flag, %early, %late : i32
  %r:3 = scan.while state(%i = %start : i32, %n = %zero : i32, %s = %a : f32) {
    %inside = graph.compare lt, %i, %bound : i32
    %allowed = graph.compare lt, %n, %limit : i32
    %go = graph.and %inside, %allowed : i1
    scan.yield %go : i1
  } do(%i, %n, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %i1 = graph.add %i, %one : i32
    %n1 = graph.add %n, %one : i32
    scan.yield %i1, %n1, %y : i32, i32, f32
  }
  return %r#0, %r#1, %r#2 : i32, i32, f32
}

// CHECK-LABEL: @may_take_no_step
// CHECK-NOT: scan.if
// CHECK: scan.scan
func.func @may_take_no_step(%flag: i1, %a: f32) -> (i32, i32, f32) {
  %zero = graph.constant 0 : i32
  %one = graph.constant 1 : i32
  %early = graph.constant 7 : i32
  %late = graph.constant 8 : i32
  %bound = graph.constant 7 : i32
  %limit = graph.constant 7 : i32
  %start = graph.select %flag, %early, %late : i32
  %r:3 = scan.while state(%i = %start : i32, %n = %zero : i32, %s = %a : f32) {
    %inside = graph.compare lt, %i, %bound : i32
    %allowed = graph.compare lt, %n, %limit : i32
    %go = graph.and %inside, %allowed : i1
    scan.yield %go : i1
  } do(%i, %n, %s) {
    %x = graph.convert %i : i32 to f32
    %y = graph.sub %x, %s : f32
    %i1 = graph.add %i, %one : i32
    %n1 = graph.add %n, %one : i32
    scan.yield %i1, %n1, %y : i32, i32, f32
  }
  return %r#0, %r#1, %r#2 : i32, i32, f32
}
