//! The ops of `abi`. An address is a buffer without sizes.

use terrace_core::{Element, Op, Result, Value};
use terrace_dialects::abi;
use terrace_native::Slot;

use super::Translator;
use super::buffers::{Base, Buffer};
use crate::emit::{self, IntCC, Layout, Values};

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
    fn instructions(&mut self, op: Op, operands: &[emit::Value]) -> Result<Values> {
        let body = self.body;
        let result_layout = self.flat_layouts(body.results(op)).first().copied();
        let layout_of = |operand: Value| Layout::of(body.ty(operand)).unwrap_or(Layout::INDEX);
        let layouts: Vec<_> = body.operands(op).iter().map(|&operand| layout_of(operand)).collect();
        let mut results = Values::new();
        if let Some(check) = body.cast::<abi::Check>(op) {
            let holds = match layouts[0] {
                Layout::CONDITION => operands[0],
                address => self.compare_with_zero(address, IntCC::NotEqual, operands[0]),
            };
            self.require(holds, |this| this.emit.splat(Layout::STATUS, check.status(body) as u64));
        } else if body.is::<abi::Propagate>(op) {
            let has_succeeded = self.compare_with_zero(Layout::STATUS, IntCC::Equal, operands[0]);
            self.require(has_succeeded, |_| operands[0]);
        } else if body.is::<abi::Enter>(op) {
            self.emit.set_frame(operands[0]);
        } else if let Some(set) = body.cast::<abi::SetSlot>(op) {
            self.store_at(layouts[0], operands[0], self.emit.frame(), Slot::new(set.slot(body)).offset());
        } else if let Some(call) = body.cast::<abi::Call>(op) {
            results.extend(self.emit.call(Slot::new(call.slot(body)), operands, result_layout));
        } else if let Some(array) = body.cast::<abi::Array>(op) {
            let stride = array.stride(body);
            let start = self.emit.scratch(operands.len() * stride);
            for (position, (&layout, &operand)) in layouts.iter().zip(operands).enumerate() {
                self.store_at(layout, operand, start, (position * stride) as i64);
            }
            results.push(start);
        } else if let Some((load, layout)) = body.cast::<abi::Load>(op).zip(result_layout) {
            results.push(self.load_at(layout, operands[0], load.offset(body) as i64));
        } else if let Some(index) = body.cast::<abi::Index>(op) {
            results.push(self.index(&index.expression(body)[0]));
        } else if body.is::<abi::IsClear>(op) {
            let flag = self.emit.load_flag(operands[0]);
            results.push(self.compare_with_zero(Layout { element: Element::I8, lanes: 1 }, IntCC::Equal, flag));
        } else if body.is::<abi::ProductFits>(op) {
            results.push(self.emit.product_fits(operands[0], operands[1]));
        } else {
            return Err(self.unsupported(op));
        }
        Ok(results)
    }

    fn compare_with_zero(&mut self, layout: Layout, condition: IntCC, value: emit::Value) -> emit::Value {
        let zero = self.emit.splat(layout, 0);
        self.emit.compare_integers(layout, condition, value, zero)
    }

    /// Returns from the function with a status unless `condition` holds.
    fn require(&mut self, condition: emit::Value, status: impl FnOnce(&mut Self) -> emit::Value) {
        let (holds, fails) = (self.emit.block(&[]), self.emit.block(&[]));
        self.emit.branch(condition, (holds, &[]), (fails, &[]));
        self.emit.enter(fails);
        self.emit.mark_cold();
        let failure = *self.failure.get_or_insert_with(|| self.emit.block(&[Layout::STATUS]));
        let status = status(self);
        self.emit.jump(failure, &[status]);
        self.emit.enter(holds);
    }

    /// Ends the function with success.
    pub(super) fn finish(&mut self) {
        let success = self.emit.splat(Layout::STATUS, 0);
        self.emit.finish_with(success);
        if let Some(failure) = self.failure {
            let status = self.emit.enter(failure)[0];
            self.emit.mark_cold();
            self.emit.finish_with(status);
        }
    }
}
