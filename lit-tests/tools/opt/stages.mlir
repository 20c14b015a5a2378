// The manager refuses a pass on IR of the wrong stage, at an op that shows it.

// RUN: not terrace-opt %s --vectorize 2>&1 | FileCheck %s --check-prefix=TENSORS -DPASS=vectorize
// RUN: not terrace-opt %s --plan-memory 2>&1 | FileCheck %s --check-prefix=TENSORS -DPASS=plan-memory
// RUN: not terrace-opt %s --place-on-device 2>&1 | FileCheck %s --check-prefix=TENSORS -DPASS=place-on-device
// TENSORS: error: `[[PASS]]` needs the stage `buffers`, which this `scan.scan` has not reached
// TENSORS: %last = scan.scan
// TENSORS: note: run `bufferize` first

// RUN: not terrace-opt %s --bufferize 2>&1 | FileCheck %s --check-prefix=SCANS
// SCANS: error: `bufferize` needs the stage `plain loops`, which this `scan.scan` has not reached
// SCANS: note: run `lower-scans` first

// RUN: not terrace-opt %s --lower-scans --fuse --bufferize --convert-graph-to-arith 2>&1 | FileCheck %s --check-prefix=NESTS
// NESTS: error: `convert-graph-to-arith` needs the stage `scheduled`, which this `structured.nest` has not reached
// NESTS: note: run `vectorize` first

// RUN: not terrace-opt %s --cpu-pipeline --place-on-device 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: error: `place-on-device` comes before the stage `planned`
// LATE: note: run `plan-memory` later

// A pass that declares no stage takes any.
// RUN: terrace-opt %s --cse --cpu-pipeline --cse | FileCheck %s
// CHECK: arith.addf

func.func @main(%start: tensor<64xf32>, %steps: index) -> tensor<64xf32> {
  %last = scan.scan %t to %steps state(%x = %start : tensor<64xf32>) {
    %next = graph.add %x, %x : tensor<64xf32>
    scan.next %next : tensor<64xf32>
  }
  return %last : tensor<64xf32>
}
