// RUN: terrace-opt %s --mlir-print-debuginfo -o %t
// RUN: FileCheck %s < %t
// RUN: terrace-opt %t --mlir-print-debuginfo | diff - %t
// RUN: terrace-opt %s | FileCheck %s --check-prefix=PLAIN

// PLAIN-NOT: loc(

// CHECK: func.func @f(%arg0: f32 loc("x"))
func.func @f(%x: f32 loc("x")) {
  // An op without a location of its own has its place in this file.
  // CHECK: graph.neg %arg0 : f32 loc("{{.*}}locations.mlir":12:8)
  %0 = graph.neg %x : f32
  // CHECK: graph.abs %arg0 : f32 loc("model.py":3:7 to :20)
  %1 = graph.abs %x : f32 loc("model.py":3:7 to 3:20)
  // CHECK: graph.exp %arg0 : f32 loc(callsite("step"("model.py":1:2) at "main.py":9:1))
  %2 = graph.exp %x : f32 loc(callsite(#defined_later at "main.py":9:1))
  // CHECK: graph.log %arg0 : f32 loc(fused["a", unknown])
  %3 = graph.log %x : f32 loc(fused["a", unknown])
  return
}

#defined_later = loc("step"("model.py":1:2))
