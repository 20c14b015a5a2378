//! `scan.parallel`. Its body becomes a [`Task`](terrace_runtime::Task) that loops over a range of positions.
//!
//! The task's environment is an array on the stack of the frame and every register that the body needs from outside.
//! Constants, and addresses that are fixed or in the frame, are not among those.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self, InstBuilder};
use rustc_hash::FxHashMap;
use terrace_core::{Affine, Op, Result, Value};
use terrace_dialects::buffer::{Alloc, Contract, Resize};
use terrace_dialects::scan::Parallel;
use terrace_runtime::parallel_for;

use super::Translator;
use super::buffers::Buffer;
use super::control::Positions;
use crate::emit::{Base, Emitter};
use crate::host::VECTOR_BYTES;
use crate::program::Word;

impl Translator<'_> {
    pub(super) fn parallel(&mut self, parallel: Parallel) -> Result<()> {
        let (body, op) = (self.body, parallel.op());
        let count = &parallel.count(body)[0];
        // A task may not use the runtime's context.
        let needs_context = |op| body.is::<Alloc>(op) || body.is::<Resize>(op) || body.is::<Contract>(op);
        if self.in_task || body.nested(op).into_iter().any(needs_context) {
            let (positions, used) = (self.positions(&Affine::default(), count, 1), self.arenas.used);
            self.counted_loop(op, &positions, &[])?;
            self.arenas.used = used;
            return Ok(());
        }

        let captures = body.captures(op);
        let environment = self.environment(&captures);
        let task = self.outline(op, &captures, &environment)?;
        let environment = self.emit.stack_array(&environment, VECTOR_BYTES);
        let arguments = [self.emit.word(Word::CONTEXT), self.emit.word(task), environment, self.index(count)];
        let status = self.emit.call(parallel_for as *const u8, &arguments, Some(I32))[0];
        let succeeded = self.emit.ins().icmp_imm_s(IntCC::Equal, status, 0);
        self.emit.require(succeeded, |_| status);
        Ok(())
    }

    /// The frame, and the registers that hold `captures`.
    fn environment(&self, captures: &[Value]) -> Vec<ir::Value> {
        let mut registers = vec![self.emit.frame()];
        for capture in captures {
            registers.extend(self.registers.get(capture));
            if let Some(Buffer { base, sizes, .. }) = self.buffers.get(capture) {
                registers.extend(sizes);
                if let Base::Register(address) = base {
                    registers.push(*address);
                }
            }
        }
        registers.sort_unstable();
        registers.dedup();
        registers
    }

    /// Translates the task, and returns the word in which its address will be.
    fn outline(&mut self, op: Op, captures: &[Value], environment: &[ir::Value]) -> Result<Word> {
        let mut function = ir::Function::new();
        let name = format!("task{}", self.output.functions.len());
        let (mut emit, parameters) = Emitter::new(self.input.host, &mut function, &name, 4);
        let [array, worker_memory, begin, end] = parameters[..] else { unreachable!("a task has four parameters") };

        let slots = environment.iter().zip(self.emit.types(environment)).zip((0..).step_by(VECTOR_BYTES));
        let inside: FxHashMap<_, _> =
            slots.map(|((&outside, ty), at)| (outside, emit.load_register(ty, array, at))).collect();
        emit.set_frame(inside[&self.emit.frame()]);

        let mut task = Translator::new(self.input, self.output, emit, worker_memory);
        task.in_task = true;
        for &capture in captures {
            if let Some(register) = self.registers.get(&capture) {
                task.registers.insert(capture, inside[register]);
            } else if let Some(mut buffer) = self.buffers.get(&capture).cloned() {
                buffer.sizes.iter_mut().for_each(|size| *size = inside[size]);
                if let Base::Register(address) = &mut buffer.base {
                    *address = inside[address];
                }
                task.buffers.insert(capture, buffer);
            }
        }
        // The runtime never hands out an empty range.
        task.counted_loop(op, &Positions { first: begin, step: 1, end, any: None }, &[])?;
        let worker_bytes = task.finish();

        self.output.functions.push(function);
        let program = &mut self.output.program;
        program.requirements.parallel_loops = true;
        program.requirements.worker_bytes = program.requirements.worker_bytes.max(worker_bytes);
        let address = program.add_word();
        program.tasks.push(address);
        Ok(address)
    }
}
