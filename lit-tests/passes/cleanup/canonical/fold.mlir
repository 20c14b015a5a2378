// RUN: terrace-opt %s --canonicalize | FileCheck %s
// RUN: %check-pass %s --canonicalize --check-failures=keep

// CHECK-LABEL: @small
// CHECK-NEXT: graph.constant dense<14> : tensor<i32>
// CHECK-NEXT: return
func.func @small() -> tensor<i32> {
  %zero = graph.constant 0 : i32
  %i = graph.iota [4] along 0 : tensor<4xi32>
  %squares = graph.mul %i, %i : tensor<4xi32>
  %sum = graph.reduce %squares from %zero over [0] : tensor<4xi32> -> tensor<i32> combine graph.add
  return %sum : tensor<i32>
}

// CHECK-LABEL: @large_splat
// CHECK-NEXT: graph.constant dense<4> : tensor<501xi32>
// CHECK-NEXT: return
func.func @large_splat() -> tensor<501xi32> {
  %two = graph.constant 2 : i32
  %four = graph.constant 4 : i32
  %a = graph.broadcast %two to [1000] dims [] : i32 -> tensor<1000xi32>
  %b = graph.mul %a, %a : tensor<1000xi32>
  %c = graph.slice %b[3] sizes [500] strides [1] : tensor<1000xi32> -> tensor<500xi32>
  %d = graph.pad %c with %four low [1] high [0] interior [0] : tensor<500xi32> -> tensor<501xi32>
  return %d : tensor<501xi32>
}

// CHECK-LABEL: @large
// CHECK-NEXT: graph.iota
func.func @large() -> tensor<1000xi32> {
  %i = graph.iota [1000] along 0 : tensor<1000xi32>
  return %i : tensor<1000xi32>
}

// CHECK-LABEL: @failing
// CHECK: graph.extract
func.func @failing() -> i32 {
  %t = graph.constant dense<1> : tensor<2xi32>
  %x = graph.extract %t[2] : tensor<2xi32>
  return %x : i32
}

// CHECK-LABEL: @combiner_with_an_unknown
// CHECK: graph.reduce
func.func @combiner_with_an_unknown(%scale: i32) -> tensor<i32> {
  %zero = graph.constant 0 : i32
  %t = graph.constant dense<[1, 2]> : tensor<2xi32>
  %r = graph.reduce %t from %zero over [0] : tensor<2xi32> -> tensor<i32> combine(%a: i32, %b: i32) {
    %c = graph.mul %a, %scale : i32
    %d = graph.add %c, %b : i32
    graph.yield %d : i32
  }
  return %r : tensor<i32>
}

// CHECK-LABEL: @unified
// CHECK-NEXT: graph.constant 3 : i32
// CHECK-NOT: graph.constant
func.func @unified(%x: i32, %n: index) -> i32 {
  %r = scan.for %i = 0 to %n state(%s = %x : i32) {
    %three = graph.constant 3 : i32
    %t = graph.mul %s, %three : i32
    scan.yield %t : i32
  }
  %three = graph.constant 3 : i32
  %y = graph.xor %r, %three : i32
  return %y : i32
}
