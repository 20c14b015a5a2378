// RUN: terrace-opt %s --mlir-print-op-generic | FileCheck %s

// CHECK: "builtin.module"() <{sym_name = "named"}> ({
module @named attributes {a.count = 1 : i32} {
  // CHECK-NEXT: "func.func"() <{function_type = (f32, f32) -> i1, sym_name = "f"}> ({
  // CHECK-NEXT: ^bb0(%arg0: f32, %arg1: f32):
  func.func @f(%x: f32, %y: f32) -> i1 {
    // CHECK-NEXT: %0 = "arith.cmpf"(%arg0, %arg1) <{predicate = 4 : i64}> {a.extra} : (f32, f32) -> i1
    %less = arith.cmpf olt, %x, %y {a.extra} : f32
    // CHECK-NEXT: "func.return"(%0) : (i1) -> ()
    return %less : i1
  }
  // CHECK-NEXT: }) : () -> ()
}
// CHECK-NEXT: }) {a.count = 1 : i32} : () -> ()
