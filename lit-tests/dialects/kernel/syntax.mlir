// RUN: %round-trip

// CHECK: kernel.shared : memref<64xf32>
// CHECK: kernel.shuffle %{{.*}} xor 16 : f32
// CHECK: kernel.barrier
// CHECK: kernel.ballot %{{.*}}
// CHECK: kernel.atomic umax %{{.*}}, %{{.*}}[%arg1 + 1] : memref<65xui32>
// CHECK: kernel.mma f16 [{{.*}}] x [{{.*}}] + [{{.*}}]
// CHECK: kernel.load_matrices %{{.*}}[%{{.*}} * 8] transposed : memref<512xf16>
// CHECK: buffer.arena {device}
// CHECK: kernel.upload %arg0, %{{.*}} : memref<64xf32>
// CHECK: kernel.launch %{{.*}} to 2, %{{.*}} to 32 {
// CHECK: kernel.launch_func @k0[1](
// CHECK: kernel.read
// CHECK: kernel.download
func.func private @k0(%block: index, %thread: index, %x: memref<64xf32>, %y: memref<f32>, %scale: f32) attributes {kernel.threads = 64 : i64} {
  %s = kernel.shared : memref<64xf32>
  %v = buffer.load %x[%thread] : memref<64xf32>
  %w = kernel.shuffle %v xor 16 : f32
  buffer.store %w, %s[%thread] : memref<64xf32>
  kernel.barrier
  %vote = arith.constant true
  %votes = kernel.ballot %vote
  %counts = kernel.shared : memref<65xui32>
  kernel.atomic umax %votes, %counts[%thread + 1] : memref<65xui32>
  %p = arith.constant dense<0> : vector<2xi16>
  %d:4 = kernel.mma f16 [%p, %p, %p, %p] x [%p, %p] + [%v, %v, %v, %v]
  %panel = kernel.shared : memref<512xf16>
  %m:4 = kernel.load_matrices %panel[%thread * 8] transposed : memref<512xf16>
  return
}
func.func @main(%a: memref<64xf32>) -> memref<f32> {
  %arena = buffer.arena {device} : memref<320xi8>
  %x = buffer.view %arena[0] : memref<64xf32>
  %y = buffer.view %arena[256] : memref<f32>
  %two = arith.constant 2.0 : f32
  kernel.upload %a, %x : memref<64xf32>
  kernel.launch %b to 2, %t to 32 { scan.yield }
  kernel.launch_func @k0[1](%x, %y, %two) : memref<64xf32>, memref<f32>, f32
  %r = kernel.read %y : memref<f32>
  %out = buffer.output 0 : memref<f32>
  kernel.download %y, %out : memref<f32>
  return %out : memref<f32>
}
