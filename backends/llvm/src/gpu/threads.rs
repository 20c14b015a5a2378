//! The storage of threads and blocks, and what threads do together.

use inkwell::module::Linkage;
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{AddressSpace, AtomicRMWBinOp};
use terrace_core::{Element, Op, Result, Type};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::kernel::{
    Atomic, AtomicOperation, Ballot, Barrier, LoadMatrices, MAX_SHARED_BYTES, Mma, Shared, Shuffle, WARP,
};

use super::{Gpu, SHARED_SPACE, VECTOR_BYTES, from_bits, generic};
use crate::emit::{Register, Registers};
use crate::translate::Translator;

/// The most local memory that CUDA gives a thread.
const MAX_PRIVATE_BYTES: i64 = 512 << 10;

/// The first compute capability that has `mma.m16n8k16`.
const MMA_CAPABILITY: u32 = 80;

impl<'c> Translator<'_, 'c, Gpu<'c>> {
    /// Translates an op that only a kernel has in this way, and returns its results.
    pub(super) fn thread_op(&mut self, op: Op) -> Result<Registers<'c>> {
        let body = self.body;
        let result = if body.is::<Barrier>(op) {
            return Ok(self.emit.intrinsic(
                "nvvm.barrier.cta.sync.aligned.all",
                &[],
                &[self.emit.integer(Element::I32, 0)],
            ));
        } else if let Some(mma) = body.cast(op) {
            return self.mma(mma);
        } else if let Some(load) = body.cast(op) {
            return self.load_matrices(load);
        } else if let Some(atomic) = body.cast(op) {
            self.atomic(atomic);
            return Ok(Registers::new());
        } else if let Some(shuffle) = body.cast(op) {
            self.shuffle(shuffle)
        } else if let Some(ballot) = body.cast::<Ballot>(op) {
            let whole_warp = self.emit.integer(Element::I32, -1);
            self.emit.intrinsic("nvvm.vote.ballot.sync", &[], &[whole_warp, self.get(ballot.vote(body))])[0]
        } else if body.is::<Shared>(op) {
            self.shared(op)?
        } else if body.is::<Alloc>(op) {
            self.emit.stack_slot(self.storage_bytes(op, MAX_PRIVATE_BYTES)?, VECTOR_BYTES)
        } else {
            return Err(self.unsupported(op));
        };
        Ok([result][..].into())
    }

    /// The size of the storage that an op gives, which must be static.
    fn storage_bytes(&self, op: Op, room: i64) -> Result<u32> {
        let ty = self.body.ty(self.body.result(op));
        match ty.count().map(|count| count.saturating_mul(ty.element().bytes() as i64)) {
            Some(bytes) if bytes <= room => Ok((bytes as u32).max(1).next_multiple_of(VECTOR_BYTES as u32)),
            _ => Err(self.unsupported(op).with_note(format!("it must have a static size of at most {room} bytes"))),
        }
    }

    fn shared(&mut self, op: Op) -> Result<Register<'c>> {
        let bytes = self.storage_bytes(op, MAX_SHARED_BYTES - self.platform.shared_bytes)?;
        self.platform.shared_bytes += i64::from(bytes);
        let ty = self.emit.context.i8_type().array_type(bytes);
        let storage = self.emit.module.add_global(ty, Some(AddressSpace::from(SHARED_SPACE)), "shared");
        storage.set_linkage(Linkage::Internal);
        storage.set_initializer(&ty.get_undef());
        storage.set_alignment(VECTOR_BYTES as u32);
        Ok(generic(&self.emit, storage.as_pointer_value().into()))
    }

    fn atomic(&self, atomic: Atomic) {
        let operation = match atomic.operation(self.body) {
            AtomicOperation::Add => AtomicRMWBinOp::Add,
            AtomicOperation::And => AtomicRMWBinOp::And,
            AtomicOperation::Or => AtomicRMWBinOp::Or,
            AtomicOperation::Xor => AtomicRMWBinOp::Xor,
            AtomicOperation::SignedMin => AtomicRMWBinOp::Min,
            AtomicOperation::SignedMax => AtomicRMWBinOp::Max,
            AtomicOperation::UnsignedMin => AtomicRMWBinOp::UMin,
            AtomicOperation::UnsignedMax => AtomicRMWBinOp::UMax,
            other => unreachable!("there is no atomic {other:?}"),
        };
        let address = self.offset(atomic.buffer(self.body), &atomic.index(self.body)[0]);
        self.emit.atomic(operation, self.get(atomic.value(self.body)), address);
    }

    /// The instruction moves 32 bits.
    fn shuffle(&self, shuffle: Shuffle) -> Register<'c> {
        let (emit, value) = (&self.emit, shuffle.value(self.body));
        let [whole_warp, mask, last_lane] =
            [-1, shuffle.mask(self.body), WARP - 1].map(|it| emit.integer(Element::I32, it));
        let exchange = |part: &[Register<'c>]| {
            emit.intrinsic("nvvm.shfl.sync.bfly.i32", &[], &[whole_warp, part[0], mask, last_lane])[0]
        };
        let element = self.body.ty(value).element();
        if element.bits() == 64 {
            let halves = emit.cast(Opcode::BitCast, self.get(value), emit.ty(Type::vector(2, Element::I32)));
            return emit.cast(Opcode::BitCast, emit.lane_by_lane(&[halves], exchange), emit.ty(element));
        }
        let bits = emit.cast(Opcode::BitCast, self.get(value), emit.ty(element.to_signed()));
        from_bits(emit, exchange(&[emit.cast(Opcode::ZExt, bits, emit.ty(Element::I32))]), element)
    }

    fn check_tensor_cores(&self, op: Op) -> Result<()> {
        if self.platform.capability < MMA_CAPABILITY {
            return Err(self.unsupported(op).with_note(format!("it needs sm_{MMA_CAPABILITY} or later")));
        }
        Ok(())
    }

    fn load_matrices(&self, load: LoadMatrices) -> Result<Registers<'c>> {
        let (body, emit) = (self.body, &self.emit);
        self.check_tensor_cores(load.op())?;
        let row = emit.offset(self.get(load.buffer(body)), Element::I16, self.index(&load.index(body)[0]));
        let shared = emit.context.ptr_type(AddressSpace::from(SHARED_SPACE)).into();
        let name =
            format!("nvvm.ldmatrix.sync.aligned.m8n8.x4{}.b16", if load.transposed(body) { ".trans" } else { "" });
        let pairs = emit.intrinsic(&name, &[shared], &[emit.cast(Opcode::AddrSpaceCast, row, shared)]);
        Ok(pairs
            .into_iter()
            .map(|bits| emit.cast(Opcode::BitCast, bits, emit.ty(Type::vector(2, Element::I16))))
            .collect())
    }

    fn mma(&self, mma: Mma) -> Result<Registers<'c>> {
        let (body, emit) = (self.body, &self.emit);
        self.check_tensor_cores(mma.op())?;
        let (types, pair) = match mma.element(body).element() {
            Element::F16 => ("f32.f32", emit.context.f16_type().vec_type(2).into()),
            _ => ("bf16", emit.ty(Element::I32)),
        };
        let factors = [self.flatten(&mma.lhs(body)), self.flatten(&mma.rhs(body))].into_iter().flatten();
        let factors = factors.map(|bits| emit.cast(Opcode::BitCast, bits, pair));
        let operands: Registers = factors.chain(self.flatten(&mma.sums(body))).collect();
        Ok(emit.intrinsic(&format!("nvvm.mma.m16n8k16.row.col.{types}"), &[], &operands))
    }
}
