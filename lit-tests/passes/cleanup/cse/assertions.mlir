// An assertion goes only if one of the same condition has certainly run before it.

// RUN: terrace-opt %s --cse | FileCheck %s
// RUN: %check-pass %s --cse --check-failures=keep --check-trials=16

// CHECK-LABEL: func.func @main
func.func @main(%a: i1, %b: i1, %taken: i1) {
  // CHECK: scan.assert %{{.*}}, "first"
  scan.assert %a, "first"
  // CHECK-NOT: repeated
  scan.assert %a, "repeated"
  scan.if %taken {
    scan.assert %a, "repeated in a branch"
    // CHECK: scan.assert %{{.*}}, "in a branch"
    scan.assert %b, "in a branch"
    scan.yield
  } else {
    // CHECK: scan.assert %{{.*}}, "in the other branch"
    scan.assert %b, "in the other branch"
    scan.yield
  }
  // CHECK: scan.assert %{{.*}}, "after the branches"
  scan.assert %b, "after the branches"
  return
}
