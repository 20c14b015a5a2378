// RUN: terrace compile %s --emit ir -o - | FileCheck %s
// RUN: %check-pass %s --insert-checks --fuse --cse --merge-siblings --bufferize --tile="elements=1 min-work=0"

// Sizes that are known only at run time, and the checks on them, do not keep the steps of a softmax apart.
// CHECK: scan.parallel
// CHECK-NOT: scan.parallel
func.func @main(%x: tensor<?x?xf32>, %z: f32) -> tensor<?x?xf32> {
  %n = graph.dim %x, 0 : tensor<?x?xf32>
  %m = graph.dim %x, 1 : tensor<?x?xf32>
  %mx = graph.reduce %x from %z over [1] : tensor<?x?xf32> -> tensor<?xf32> combine graph.max
  %b = graph.broadcast %mx to [%n, %m] dims [0] : tensor<?xf32> -> tensor<?x?xf32>
  %d = graph.sub %x, %b : tensor<?x?xf32>
  %e = graph.exp %d : tensor<?x?xf32>
  %s = graph.reduce %e from %z over [1] : tensor<?x?xf32> -> tensor<?xf32> combine graph.add
  %c = graph.broadcast %s to [%n, %m] dims [0] : tensor<?xf32> -> tensor<?x?xf32>
  %r = graph.div %e, %c : tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
