//! `scan.parallel`. Its body becomes a [`Task`](terrace_runtime::Task) that loops over a range of positions.
//!
//! The task's environment is an array on the stack: the frame, and each value other than a constant that the body
//! needs from outside. So loops that differ only in their buffers have the same task.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self, InstBuilder};
use terrace_core::{Affine, Op, Result, Value};
use terrace_dialects::buffer::{Alloc, Resize};
use terrace_dialects::host::Invoke;
use terrace_dialects::scan::Parallel;
use terrace_native::{Binding, Word};

use super::Translator;
use super::control::Positions;
use crate::emit::{Emitter, Values};
use crate::host::VECTOR_BYTES;

impl Translator<'_> {
    pub(super) fn parallel(&mut self, parallel: Parallel) -> Result<()> {
        let (body, op) = (self.body, parallel.op());
        let count = &parallel.count(body)[0];
        // A task may not allocate, start tasks or reach the host or the device.
        let allocates = |op| body.is::<Alloc>(op) || body.is::<Resize>(op) || body.is::<Invoke>(op);
        if self.thread.is_some() || self.input.has_device || body.nested(op).into_iter().any(allocates) {
            let (positions, used) = (self.positions(&Affine::default(), count, 1), self.arenas.used);
            self.counted_loop(op, &positions, &[])?;
            self.arenas.used = used;
            return Ok(());
        }

        let mut captures = body.captures(op);
        captures.retain(|&capture| body.constant_value(capture).is_none());
        let mut environment = self.flatten(&captures);
        environment.insert(0, self.emit.frame());
        let task = self.outline(op, &captures, &self.emit.types(&environment))?;
        let environment = self.emit.stack_array(&environment, VECTOR_BYTES);
        let arguments = [self.emit.word(Word::CONTEXT), self.emit.word(task), environment, self.index(count)];
        let status = self.emit.call_runtime("parallel_for", &arguments, Some(I32))[0];
        let succeeded = self.emit.ins().icmp_imm_s(IntCC::Equal, status, 0);
        self.emit.require(succeeded, |_| status);
        Ok(())
    }

    /// Translates the task for an environment of these types, and returns the word in which its address will be.
    fn outline(&mut self, op: Op, captures: &[Value], environment: &[ir::Type]) -> Result<Word> {
        let mut function = ir::Function::new();
        let (mut emit, parameters) = Emitter::new(self.input.host, self.emit.output, &mut function, 5);
        let [array, worker_memory, thread, begin, end] = parameters[..] else { unreachable!("there are five") };
        let slots = environment.iter().zip((0..).step_by(VECTOR_BYTES));
        let registers: Values = slots.map(|(&ty, at)| emit.load_register(ty, array, at)).collect();
        emit.set_frame(registers[0]);

        let mut task = Translator::new(self.input, emit, worker_memory);
        task.thread = Some(thread);
        task.bind(captures, &registers[1..]);
        // The runtime never hands out an empty range.
        task.counted_loop(op, &Positions { first: begin, step: 1, end, any: None }, &[])?;
        let worker_bytes = task.finish();

        let requirements = &mut self.frame().requirements;
        requirements.parallel_loops = true;
        requirements.worker_bytes = requirements.worker_bytes.max(worker_bytes);
        let number = self.tasks.iter().position(|known| known.stencil == function.stencil).unwrap_or_else(|| {
            function.name = ir::UserFuncName::testcase(format!("task{}", self.tasks.len()));
            self.tasks.push(function);
            self.tasks.len() - 1
        });
        Ok(self.emit.output.word(Binding::Function(number)))
    }
}
