//! The ops of `abi`. An address is a buffer without sizes.

use inkwell::IntPredicate;
use terrace_core::{Element, Op, Result};
use terrace_dialects::abi;
use terrace_native::Slot;

use super::Cpu;
use crate::emit::{Register, RegisterType, Registers};
use crate::translate::Translator;

/// What the frame's slots and the entries of arrays are aligned to.
const ALIGNMENT: usize = size_of::<u64>();

impl<'c> Translator<'_, 'c, Cpu<'_, 'c>> {
    /// Emits an op, and returns its results.
    pub(super) fn abi_op(&mut self, op: Op) -> Result<Registers<'c>> {
        let body = self.body;
        let operands: Registers = body.operands(op).iter().map(|&operand| self.get(operand)).collect();
        let result_type = self.flat_types(body.results(op)).first().copied();
        let loaded_type = result_type.unwrap_or_else(|| self.emit.address_type());
        let mut results = Registers::new();
        if let Some(check) = body.cast::<abi::Check>(op) {
            let holds = if operands[0].is_pointer_value() { self.emit.is_not_null(operands[0]) } else { operands[0] };
            self.require(holds, |this| this.emit.exit(Some(this.status(check.status(body)))));
        } else if body.is::<abi::Propagate>(op) {
            let has_succeeded = self.emit.compare(IntPredicate::EQ, operands[0], self.status(0));
            self.require(has_succeeded, |this| this.emit.exit(Some(operands[0])));
        } else if body.is::<abi::Enter>(op) {
            self.platform.frame = operands[0];
        } else if let Some(get) = body.cast::<abi::GetSlot>(op) {
            results.push(self.slot(Slot::new(get.slot(body)), loaded_type));
        } else if let Some(set) = body.cast::<abi::SetSlot>(op) {
            self.emit.store(operands[0], self.slot_address(Slot::new(set.slot(body))), ALIGNMENT);
        } else if let Some(buffer) = body.cast::<abi::Buffer>(op) {
            results.push(self.emit.displaced(operands[0], buffer.offset(body)));
            results.extend_from_slice(&operands[1..]);
        } else if let Some(call) = body.cast::<abi::Call>(op) {
            let callee = self.slot(Slot::new(call.slot(body)), self.emit.address_type());
            results = self.emit.call(callee, &operands, result_type);
        } else if let Some(task) = body.cast::<abi::Task>(op) {
            results.push(self.platform.tasks[task.number(body)]);
        } else if let Some(array) = body.cast::<abi::Array>(op) {
            results.push(self.stack_array(&operands, array.stride(body)));
        } else if let Some(load) = body.cast::<abi::Load>(op) {
            let address = self.emit.displaced(operands[0], load.offset(body) as i64);
            results.push(self.emit.load(loaded_type, address, ALIGNMENT));
        } else if let Some(index) = body.cast::<abi::Index>(op) {
            results.push(self.index(&index.expression(body)[0]));
        } else if body.is::<abi::IsClear>(op) {
            let flag = self.emit.load_volatile(self.emit.ty(Element::I8), operands[0], 1);
            results.push(self.emit.compare(IntPredicate::EQ, flag, self.emit.integer(Element::I8, 0)));
        } else if body.is::<abi::ProductFits>(op) {
            let overflows = self.emit.intrinsic("smul.with.overflow", &[operands[0].get_type()], &operands)[1];
            results.push(self.emit.compare(IntPredicate::EQ, overflows, self.emit.integer(Element::I1, 0)));
        } else {
            return Err(self.unsupported(op));
        }
        Ok(results)
    }

    pub(super) fn status(&self, status: usize) -> Register<'c> {
        self.emit.integer(Element::I32, status as i64)
    }

    /// Reads a slot that the caller has set.
    pub(super) fn slot(&self, slot: Slot, ty: RegisterType<'c>) -> Register<'c> {
        self.emit.load_invariant(ty, self.slot_address(slot), ALIGNMENT)
    }

    fn slot_address(&self, slot: Slot) -> Register<'c> {
        self.emit.displaced(self.platform.frame, slot.offset())
    }

    /// All arrays share one place on the stack, so that its frame does not grow with the number of calls.
    fn stack_array(&mut self, registers: &[Register<'c>], stride: usize) -> Register<'c> {
        let bytes = (registers.len() * stride).next_power_of_two();
        self.platform.array_slot.take_if(|&mut (_, room)| room < bytes);
        let new_slot = || (self.emit.stack_slot(bytes as u32, ALIGNMENT), bytes);
        let (array, _) = *self.platform.array_slot.get_or_insert_with(new_slot);
        for (&register, at) in registers.iter().zip((0..).step_by(stride)) {
            self.emit.store(register, self.emit.displaced(array, at), ALIGNMENT);
        }
        array
    }
}
