// RUN: terrace-opt %s --guard-kernels | FileCheck %s

// CHECK: @checks({{.*}}kernel.guarded
// CHECK: @follows({{.*}}kernel.guarded
// CHECK-NOT: kernel.guarded
func.func private @checks(%block: index, %thread: index, %holds: i1) attributes {kernel.threads = 1 : i64} {
  scan.assert %holds, "it does not hold"
  return
}
func.func private @follows(%block: index, %thread: index) attributes {kernel.threads = 1 : i64} {
  return
}
func.func private @checks_once(%block: index, %thread: index, %holds: i1) attributes {kernel.threads = 1 : i64} {
  scan.assert %holds, "it does not hold"
  return
}
func.func private @in_another_loop(%block: index, %thread: index) attributes {kernel.threads = 1 : i64} {
  return
}
func.func @main(%holds: i1) {
  kernel.launch_func @checks_once[1](%holds) : i1
  scan.for %t = 0 to 9 {
    kernel.launch_func @checks[1](%holds) : i1
    kernel.launch_func @follows[1]()
    scan.yield
  }
  scan.for %t = 0 to 9 {
    kernel.launch_func @in_another_loop[1]()
    scan.yield
  }
  return
}
