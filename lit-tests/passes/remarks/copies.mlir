// RUN: terrace-opt %s --remarks --mlir-disable-threading --fuse --bufferize --elide-copies -o /dev/null 2> %t
// RUN: FileCheck %s < %t
// RUN: grep -c ^remark: %t | grep -x 6
// RUN: terrace-opt %s --fuse --bufferize --elide-copies -o /dev/null 2>&1 | not grep remark

// CHECK:      remark: a tensor<1000xf32> is copied at each step of a loop: this op updates it, and the next step starts from its old value again
// CHECK-NEXT: copies.mlir:[[# @LINE + 3]]:
func.func @same_start(%x: tensor<1000xf32>, %a: f32) -> f32 {
  %r = scan.for %i = 0 to 1000 state(%s = %a : f32) {
    %y = graph.insert %x[%i] with %s : tensor<1000xf32>
    %t = graph.extract %y[0] : tensor<1000xf32>
    scan.yield %t : f32
  }
  return %r : f32
}

// CHECK:      remark: {{.*}} this op updates it, and its old value is still needed
// CHECK-NEXT: copies.mlir:[[# @LINE + 5]]:
// CHECK:      remark: {{.*}} its old value is still read while the new value is computed
// CHECK-NEXT: copies.mlir:[[# @LINE + 2]]:
func.func @old_value(%x: tensor<1000xf32>, %a: f32) -> f32 {
  %r:2 = scan.for %i = 0 to 1000 state(%y = %x : tensor<1000xf32>, %s = %a : f32) {
    %z = graph.insert %y[%i] with %s : tensor<1000xf32>
    %t = graph.extract %y[0] : tensor<1000xf32>
    scan.yield %z, %t : tensor<1000xf32>, f32
  }
  return %r#1 : f32
}

// CHECK:      remark: {{.*}} its new value is stored elsewhere, as another array or a row of one
// CHECK-NEXT: copies.mlir:[[# @LINE + 2]]:
func.func @delayed(%x: tensor<1000xf32>) -> tensor<1000xf32> {
  %r:2 = scan.for %i = 0 to 1000 state(%old = %x : tensor<1000xf32>, %new = %x : tensor<1000xf32>) {
    scan.yield %new, %new : tensor<1000xf32>, tensor<1000xf32>
  }
  return %r#0 : tensor<1000xf32>
}

// CHECK:      remark: {{.*}} this op updates it, and the next step starts from its old value again
// CHECK-NEXT: copies.mlir:[[# @LINE + 6]]:
// CHECK:      remark: {{.*}} a branch passes it on
// CHECK-NEXT: copies.mlir:[[# @LINE + 3]]:
func.func @branch(%x: tensor<1000xf32>, %a: f32, %c: i1) -> f32 {
  %r = scan.for %i = 0 to 1000 state(%s = %a : f32) {
    %z = scan.if %c -> tensor<1000xf32> {
      %y = graph.insert %x[%i] with %s : tensor<1000xf32>
      scan.yield %y : tensor<1000xf32>
    } else {
      scan.yield %x : tensor<1000xf32>
    }
    %t = graph.extract %z[0] : tensor<1000xf32>
    scan.yield %t : f32
  }
  return %r : f32
}

// The rest get no remark. The first copy here is outside the loop, and the others write rows.
func.func @in_place(%x: tensor<1000x1000xf32>, %row: tensor<1x1000xf32>) -> tensor<1000x1000xf32> {
  %r = scan.for %i = 0 to 1000 state(%y = %x : tensor<1000x1000xf32>) {
    %z = graph.update %y[%i, 0] strides [1, 1] with %row : tensor<1x1000xf32> into tensor<1000x1000xf32>
    scan.yield %z : tensor<1000x1000xf32>
  }
  return %r : tensor<1000x1000xf32>
}

func.func @elided(%x: tensor<1000xf32>) -> tensor<1000xf32> {
  %r = scan.for %i = 0 to 1000 state(%y = %x : tensor<1000xf32>) {
    %z = graph.mul %y, %y : tensor<1000xf32>
    scan.yield %z : tensor<1000xf32>
  }
  return %r : tensor<1000xf32>
}

func.func @tiny(%x: tensor<8xf32>, %a: f32) -> f32 {
  %r = scan.for %i = 0 to 100000 state(%s = %a : f32) {
    %y = graph.insert %x[1] with %s : tensor<8xf32>
    %t = graph.extract %y[0] : tensor<8xf32>
    scan.yield %t : f32
  }
  return %r : f32
}
