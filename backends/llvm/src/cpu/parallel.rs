//! `scan.parallel`. Its body becomes a [`Task`](terrace_runtime::Task) that loops over a range of positions.
//!
//! The task's environment is an array on the stack: the frame, and each value other than a constant that the body
//! needs from outside. So loops that differ only in their buffers have equal tasks, which LLVM merges.

use inkwell::IntPredicate;
use inkwell::module::Linkage;
use inkwell::values::UnnamedAddress;
use terrace_core::{Element, Op, Result, Type, Value};
use terrace_dialects::buffer::{Alloc, Resize};
use terrace_dialects::host::Invoke;
use terrace_dialects::scan::Parallel;

use super::{Cpu, WORD_BYTES};
use crate::emit::{Register, RegisterType, Registers, types_of};
use crate::translate::{Positions, Translator};

impl<'c> Translator<'_, 'c, Cpu<'_, 'c>> {
    pub(super) fn parallel(&mut self, parallel: Parallel) -> Result<()> {
        let (body, op) = (self.body, parallel.op());
        let count = self.index(&parallel.count(body)[0]);
        // A task may not allocate, start tasks or reach the host.
        let allocates = |op: Op| body.is::<Alloc>(op) || body.is::<Resize>(op) || body.is::<Invoke>(op);
        if self.platform.thread.is_some() || body.nested(op).into_iter().any(allocates) {
            let used_bytes = self.platform.used_bytes;
            self.counted_loop(op, &Positions { lower: self.emit.index(0), upper: count, step: 1 }, &[])?;
            self.platform.used_bytes = used_bytes;
            return Ok(());
        }

        let mut captures = body.captures(op);
        captures.retain(|&capture| body.constant_value(capture).is_none());
        let mut environment = self.flatten(&captures);
        environment.insert(0, self.platform.frame);
        let stride = captures.iter().map(|&capture| slot_bytes(body.ty(capture))).max().unwrap_or(WORD_BYTES);
        let task = self.outline(op, &captures, &types_of(&environment), stride)?;
        let arguments = [task, self.stack_array(&environment, stride), count];
        let status = self.call_runtime("parallel_for", &arguments, Some(self.emit.ty(Element::I32)))[0];
        let succeeded = self.emit.compare(IntPredicate::EQ, status, self.emit.integer(Element::I32, 0));
        self.require(succeeded, |this| this.emit.exit(Some(status)));
        Ok(())
    }

    /// Translates the task for an environment of these types, and returns its address.
    fn outline(
        &mut self,
        op: Op,
        captures: &[Value],
        environment: &[RegisterType<'c>],
        stride: usize,
    ) -> Result<Register<'c>> {
        let emit = self.platform.input.host.function(self.emit.module, "task", 2, 3);
        let symbol = emit.function.as_global_value();
        symbol.set_linkage(Linkage::Internal);
        symbol.set_unnamed_address(UnnamedAddress::Global);
        let [array, worker_memory, thread, lower, upper] = emit.parameters()[..] else {
            unreachable!("there are five")
        };
        let slots = environment.iter().zip((0..).step_by(stride));
        let registers: Registers =
            slots.map(|(&ty, at)| emit.load(ty, emit.displaced(array, at), WORD_BYTES)).collect();

        let platform = Cpu::new(self.platform.input, self.platform.output, registers[0], worker_memory);
        let mut task = Translator::new(self.body, emit, Cpu { thread: Some(thread), ..platform });
        task.bind(captures, &registers[1..]);
        task.counted_loop(op, &Positions { lower, upper, step: 1 }, &[])?;
        let worker_bytes = task.finish();

        let requirements = &mut self.platform.output.program.frame.requirements;
        requirements.parallel_loops = true;
        requirements.worker_bytes = requirements.worker_bytes.max(worker_bytes);
        Ok(symbol.as_pointer_value().into())
    }
}

/// The room that each register of a value needs in an environment.
fn slot_bytes(ty: Type) -> usize {
    let lanes = ty.count().filter(|_| ty.is_vector()).unwrap_or(1);
    (lanes as usize * ty.element().bytes()).next_multiple_of(WORD_BYTES)
}
