// RUN: terrace run %s --backend interp --entry fibonacci --input '[0, 1]' --input 6 | FileCheck %s --check-prefix=TAPS
// RUN: terrace run %s --entry fibonacci --input '[0, 1]' --input 6 | FileCheck %s --check-prefix=TAPS
// RUN: terrace run %s --backend interp --entry fibonacci --input '[0, 1]' --input 0 | FileCheck %s --check-prefix=NONE
// RUN: terrace run %s --entry fibonacci --input '[0, 1]' --input 0 | FileCheck %s --check-prefix=NONE
// RUN: terrace run %s --backend interp --entry suffix_sums --input '[1, 2, 3]' | FileCheck %s --check-prefix=BACKWARD
// RUN: terrace run %s --entry suffix_sums --input '[1, 2, 3]' | FileCheck %s --check-prefix=BACKWARD
// RUN: terrace run %s --backend interp --entry doubling --input 3 --input 20 | FileCheck %s --check-prefix=UNTIL
// RUN: terrace run %s --entry doubling --input 3 --input 20 | FileCheck %s --check-prefix=UNTIL

// TAPS:      [8, 13]
// TAPS-NEXT: [1, 2, 3, 5, 8, 13]
// NONE:      [0, 1]
// NONE-NEXT: tensor<0xi32> = []
func.func @fibonacci(%start: tensor<2xi32>, %n: index) -> (tensor<2xi32>, tensor<?xi32>) {
  %last, %all = scan.scan %t to %n state(%a, %b = %start taps [-1, -2] : tensor<2xi32>) trace(tensor<?xi32>) {
    %sum = graph.add %a, %b : tensor<i32>
    scan.next %sum : tensor<i32> emit %sum : tensor<i32>
  }
  return %last, %all : tensor<2xi32>, tensor<?xi32>
}

// BACKWARD: [6, 5, 3]
func.func @suffix_sums(%xs: tensor<3xi32>) -> tensor<3xi32> {
  %zero = graph.constant dense<0> : tensor<i32>
  %total, %sums = scan.scan %t to 3
      sequence(%x = %xs backward : tensor<3xi32>) state(%sum = %zero : tensor<i32>) trace(backward tensor<3xi32>) {
    %next = graph.add %sum, %x : tensor<i32>
    scan.next %next : tensor<i32> emit %next : tensor<i32>
  }
  return %sums : tensor<3xi32>
}

// The step that says to stop is the last, and its row is kept.
// UNTIL: [6, 12, 24]
func.func @doubling(%start: tensor<i32>, %limit: tensor<i32>) -> tensor<?xi32> {
  %last, %all = scan.scan %t state(%x = %start : tensor<i32>) trace(tensor<?xi32>) {
    %next = graph.add %x, %x : tensor<i32>
    %beyond = graph.compare gt, %next, %limit : tensor<i32>
    %stop = graph.extract %beyond[] : tensor<i1>
    scan.next %next : tensor<i32> emit %next : tensor<i32> until %stop
  }
  return %all : tensor<?xi32>
}
