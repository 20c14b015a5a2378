// The backward loop carries no zeros: it has nothing for the state and the trace that the result does not use, nor for
// the sequence whose gradient is not asked for.
// RUN: terrace-opt %s --differentiate --dce | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK:         scan.next %{{[0-9]+}} : f64
// CHECK-NEXT:    }
// CHECK-NEXT:    scan.scan %{{.*}} to 8
// CHECK-NEXT:        sequence(%[[ROW:.*]] = %arg1 backward : tensor<8xf64>)
// CHECK-NEXT:        state(%[[COTANGENT:.*]] = %{{.*}} : f64) {
// CHECK-NEXT:      %[[Y:.*]] = graph.extract %[[ROW]][]
// CHECK-NEXT:      %[[NEXT:.*]] = graph.mul %[[COTANGENT]], %[[Y]]
// CHECK-NEXT:      scan.next %[[NEXT]] : f64
func.func @main(%x: f64, %ys: tensor<8xf64>) -> (f64, f64) {
  %y, %g = autodiff.reverse @f(%x, %ys) wrt [0] : (f64, tensor<8xf64>) -> (f64, f64)
  return %y, %g : f64, f64
}

func.func private @f(%x: f64, %ys: tensor<8xf64>) -> f64 {
  %used, %unused, %trace = scan.scan %t to 8
      sequence(%row = %ys : tensor<8xf64>) state(%a = %x : f64, %b = %x : f64) trace(tensor<8xf64>) {
    %y = graph.extract %row[] : tensor<f64>
    %next_a = graph.mul %a, %y : f64
    %next_b = graph.mul %a, %b : f64
    %emitted = graph.from_elements %next_b : tensor<f64>
    scan.next %next_a, %next_b : f64, f64 emit %emitted : tensor<f64>
  }
  return %used : f64
}
