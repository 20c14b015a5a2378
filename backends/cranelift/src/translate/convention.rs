//! The ops of `abi`. An address is a buffer without sizes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use terrace_core::{Op, Result, Value};
use terrace_dialects::abi;
use terrace_native::Slot;

use super::Translator;
use super::buffers::Buffer;
use crate::emit::{Base, Values};

impl Translator<'_> {
    pub(super) fn abi_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(get) = body.cast::<abi::GetSlot>(op) {
            self.bind_slot(get.result(body), Slot::new(get.slot(body)));
        } else if let Some(task) = body.cast::<abi::Task>(op) {
            self.bind_slot(task.result(body), self.input.tasks[task.number(body)]);
        } else if let Some(buffer) = body.cast::<abi::Buffer>(op) {
            let Buffer { base, displacement, .. } = self.buffers[&buffer.address(body)];
            let sizes = buffer.dynamic_sizes(body).into_iter().map(|size| self.get(size)).collect();
            let displacement = displacement + buffer.offset(body);
            self.buffers.insert(buffer.result(body), Buffer { base, displacement, sizes });
        } else {
            let operands = self.operands(op);
            let results = self.instructions(op, &operands)?;
            self.bind(body.results(op), &results);
        }
        Ok(())
    }

    /// An address stays in its slot until it is used.
    fn bind_slot(&mut self, value: Value, slot: Slot) {
        if self.body.ty(value).is_memref() {
            self.buffers.insert(value, Buffer::at((Base::Slot(slot), 0)));
        } else {
            let register = self.emit.slot(slot);
            self.registers.insert(value, register);
        }
    }

    fn operands(&mut self, op: Op) -> Values {
        let body = self.body;
        let register = |&operand: &Value| match body.ty(operand).is_memref() {
            true => self.pointer(operand),
            false => self.get(operand),
        };
        body.operands(op).iter().map(register).collect()
    }

    /// Emits an op, and returns its results.
    fn instructions(&mut self, op: Op, operands: &[ir::Value]) -> Result<Values> {
        let body = self.body;
        let result_type = self.flat_types(body.results(op)).first().copied();
        let mut results = Values::new();
        if let Some(check) = body.cast::<abi::Check>(op) {
            self.emit.require(operands[0], |emit| emit.integer(I32, check.status(body) as i64));
        } else if body.is::<abi::Propagate>(op) {
            let has_succeeded = self.emit.ins().icmp_imm_s(IntCC::Equal, operands[0], 0);
            self.emit.require(has_succeeded, |_| operands[0]);
        } else if body.is::<abi::Enter>(op) {
            self.emit.set_frame(operands[0]);
        } else if let Some(set) = body.cast::<abi::SetSlot>(op) {
            self.emit.set_slot(Slot::new(set.slot(body)), operands[0]);
        } else if let Some(call) = body.cast::<abi::Call>(op) {
            results.extend_from_slice(self.emit.call(Slot::new(call.slot(body)), operands, result_type));
        } else if let Some(array) = body.cast::<abi::Array>(op) {
            results.push(self.emit.stack_array(operands, array.stride(body)));
        } else if let Some(load) = body.cast::<abi::Load>(op) {
            results.push(self.emit.load_register(result_type.unwrap_or(I64), operands[0], load.offset(body) as i64));
        } else if let Some(index) = body.cast::<abi::Index>(op) {
            results.push(self.index(&index.expression(body)[0]));
        } else if body.is::<abi::IsClear>(op) {
            let flag = self.emit.ins().atomic_load(I8, MemFlagsData::trusted(), operands[0]);
            results.push(self.emit.ins().icmp_imm_s(IntCC::Equal, flag, 0));
        } else if body.is::<abi::ProductFits>(op) {
            let (_, overflows) = self.emit.ins().smul_overflow(operands[0], operands[1]);
            results.push(self.emit.ins().icmp_imm_s(IntCC::Equal, overflows, 0));
        } else {
            return Err(self.unsupported(op));
        }
        Ok(results)
    }
}
