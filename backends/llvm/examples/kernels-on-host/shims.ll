; Stand-ins for NVVM's intrinsics. Each `@shim.NAME` has the type of `@llvm.nvvm.NAME`. `threads.rs` defines those that
; are only declared.

declare i32 @shim.read.ptx.sreg.tid.x()
declare i32 @shim.read.ptx.sreg.ctaid.x()
declare void @shim.barrier.cta.sync.aligned.all(i32)
declare i32 @shim.shfl.sync.bfly.i32(i32, i32, i32, i32)
declare i32 @shim.ldmatrix.pair(ptr addrspace(3), i1 zeroext, i32)
declare i32 @shim.ballot(i32, i32)
declare float @shim.mma.sum(i32, i32, i32, i32, i32, i32, i32, i32, float)

define i32 @shim.vote.ballot.sync(i32 %members, i1 %vote) {
  %wide = zext i1 %vote to i32
  %votes = call i32 @shim.ballot(i32 %members, i32 %wide)
  ret i32 %votes
}

define { float, float, float, float } @shim.mma(i32 %is_bf16,
    i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3) {
  %d0 = call float @shim.mma.sum(i32 %is_bf16, i32 0, i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c0)
  %d1 = call float @shim.mma.sum(i32 %is_bf16, i32 1, i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c1)
  %d2 = call float @shim.mma.sum(i32 %is_bf16, i32 2, i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c2)
  %d3 = call float @shim.mma.sum(i32 %is_bf16, i32 3, i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c3)
  %one = insertvalue { float, float, float, float } poison, float %d0, 0
  %two = insertvalue { float, float, float, float } %one, float %d1, 1
  %three = insertvalue { float, float, float, float } %two, float %d2, 2
  %four = insertvalue { float, float, float, float } %three, float %d3, 3
  ret { float, float, float, float } %four
}

define { float, float, float, float } @shim.mma.m16n8k16.row.col.bf16(
    i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3) {
  %d = call { float, float, float, float } @shim.mma(i32 1,
    i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3)
  ret { float, float, float, float } %d
}

define { float, float, float, float } @shim.mma.m16n8k16.row.col.f32.f32(
    <2 x half> %p0, <2 x half> %p1, <2 x half> %p2, <2 x half> %p3, <2 x half> %q0, <2 x half> %q1,
    float %c0, float %c1, float %c2, float %c3) {
  %a0 = bitcast <2 x half> %p0 to i32
  %a1 = bitcast <2 x half> %p1 to i32
  %a2 = bitcast <2 x half> %p2 to i32
  %a3 = bitcast <2 x half> %p3 to i32
  %b0 = bitcast <2 x half> %q0 to i32
  %b1 = bitcast <2 x half> %q1 to i32
  %d = call { float, float, float, float } @shim.mma(i32 0,
    i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3)
  ret { float, float, float, float } %d
}

define { i32, i32, i32, i32 } @shim.ldmatrix(ptr addrspace(3) %row, i1 %is_transposed) {
  %r0 = call i32 @shim.ldmatrix.pair(ptr addrspace(3) %row, i1 zeroext %is_transposed, i32 0)
  %r1 = call i32 @shim.ldmatrix.pair(ptr addrspace(3) %row, i1 zeroext %is_transposed, i32 1)
  %r2 = call i32 @shim.ldmatrix.pair(ptr addrspace(3) %row, i1 zeroext %is_transposed, i32 2)
  %r3 = call i32 @shim.ldmatrix.pair(ptr addrspace(3) %row, i1 zeroext %is_transposed, i32 3)
  %one = insertvalue { i32, i32, i32, i32 } poison, i32 %r0, 0
  %two = insertvalue { i32, i32, i32, i32 } %one, i32 %r1, 1
  %three = insertvalue { i32, i32, i32, i32 } %two, i32 %r2, 2
  %four = insertvalue { i32, i32, i32, i32 } %three, i32 %r3, 3
  ret { i32, i32, i32, i32 } %four
}

define { i32, i32, i32, i32 } @shim.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %row) {
  %r = call { i32, i32, i32, i32 } @shim.ldmatrix(ptr addrspace(3) %row, i1 false)
  ret { i32, i32, i32, i32 } %r
}

define { i32, i32, i32, i32 } @shim.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3(ptr addrspace(3) %row) {
  %r = call { i32, i32, i32, i32 } @shim.ldmatrix(ptr addrspace(3) %row, i1 true)
  ret { i32, i32, i32, i32 } %r
}
