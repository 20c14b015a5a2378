// RUN: terrace-opt %s --convert-stablehlo-to-graph | FileCheck %s
// RUN: terrace run %s --backend interp

func.func @main() {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<100> : tensor<i32>
  // CHECK: scan.while state(%{{.*}} : tensor<i32>) {
  // CHECK-NEXT: %[[TEST:.*]] = graph.compare lt
  // CHECK-NEXT: %[[GO:.*]] = graph.extract %[[TEST]][]
  // CHECK-NEXT: scan.yield %[[GO]] : i1
  %power = stablehlo.while(%n = %one) : tensor<i32> cond {
    %go = stablehlo.compare LT, %n, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    // CHECK: call @double
    %next = stablehlo.composite "my.double" %n {decomposition = @double} : (tensor<i32>) -> tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  check.expect_eq_const %power, dense<128> : tensor<i32>

  %negative = stablehlo.negate %one : tensor<i32>
  // CHECK: scan.switch
  %last = "stablehlo.case"(%negative) ({ stablehlo.return %one : tensor<i32> }, { stablehlo.return %power : tensor<i32> })
    : (tensor<i32>) -> tensor<i32>
  check.expect_eq %last, %power : tensor<i32>

  %same = stablehlo.compare EQ, %last, %power : (tensor<i32>, tensor<i32>) -> tensor<i1>
  // CHECK: scan.if
  %first = "stablehlo.if"(%same) ({ stablehlo.return %one : tensor<i32> }, { stablehlo.return %power : tensor<i32> })
    : (tensor<i1>) -> tensor<i32>
  check.expect_eq %first, %one : tensor<i32>
  return
}

func.func private @double(%n: tensor<i32>) -> tensor<i32> {
  %0 = stablehlo.add %n, %n : tensor<i32>
  return %0 : tensor<i32>
}
