// The gradients follow the result, in the order in which they are asked for.
// RUN: terrace run %s --input 3 --input '[5, 7]' --input 1 --grad 1,0 | FileCheck %s
// RUN: terrace run %s --input 3 --input '[5, 7]' --input 1 --grad 1,0 --checkpoint --backend interp | FileCheck %s
// CHECK:      loss: f64 = 21.0
// CHECK-NEXT: arr_1: tensor<2xf64> = [0.0, 3.0]
// CHECK-NEXT: arr_2: f64 = 7.0

// RUN: terrace bench %s --input 3 --input '[5, 7]' --input 1 --grad 0 --json | FileCheck %s --check-prefix=BENCH
// BENCH: "run_us"

// The new entry's name is one that is free.
// RUN: terrace compile %s --grad 0 --backend interp --emit ir -o - | FileCheck %s --check-prefix=IR
// IR: func.func @main_grad_({{.*}}) -> (f64, f64)

// RUN: not terrace run %s --grad 3 2>&1 | FileCheck %s --check-prefix=POSITION
// POSITION: error: there is no argument 3 to differentiate by: @main takes 3, counted from 0
// RUN: not terrace run %s --grad 0,1,0 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: the gradient for argument 0 (`scale`) is asked for twice
// RUN: not terrace run %s --grad 2 2>&1 | FileCheck %s --check-prefix=INTEGER
// INTEGER: error: argument 2 (`i`) is index, which has no gradient
// RUN: not terrace run %s --entry main_grad --grad 0 2>&1 | FileCheck %s --check-prefix=RESULT
// RESULT: error: a gradient needs one floating-point number as the result, but @main_grad returns (tensor<2xf64>)

func.func @main(%scale: f64, %values: tensor<?xf64>, %i: index) -> (f64 {terrace.name = "loss"}) {
  %value = graph.extract %values[%i] : tensor<?xf64>
  %loss = graph.mul %scale, %value : f64
  return %loss : f64
}

func.func @main_grad(%x: tensor<2xf64>) -> tensor<2xf64> {
  return %x : tensor<2xf64>
}
