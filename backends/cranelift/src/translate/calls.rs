//! Calls of the runtime's routines, and the ops of `host`.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData};
use terrace_core::{Op, Result};
use terrace_dialects::buffer::Call;
use terrace_dialects::host::{Invoke, MayContinue, Probe};
use terrace_native::{Service, Word};

use super::Translator;
use crate::emit::Values;

const WORD_BYTES: usize = size_of::<u64>();

impl Translator<'_> {
    pub(super) fn routine(&mut self, call: Call) {
        let body = self.body;
        let buffers = [call.inputs(body), call.outputs(body)].concat();
        let mut words: Values = buffers.into_iter().map(|buffer| self.pointer(buffer)).collect();
        words.extend(call.parameters(body).iter().map(|parameter| self.index(parameter)));
        let arguments = [self.emit.word(Word::CONTEXT), self.emit.stack_array(&words, WORD_BYTES)];
        self.frame().requirements.parallel_loops = true;
        self.emit.call_runtime(&call.routine(body), &arguments, None);
    }

    pub(super) fn host_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(invoke) = body.cast(op) {
            self.invoke(invoke)?;
        } else if body.is::<MayContinue>(op) {
            let flag = self.emit.word(Word::CANCELLED);
            let flag = self.emit.ins().atomic_load(I8, MemFlagsData::trusted(), flag);
            let is_clear = self.emit.ins().icmp_imm_s(IntCC::Equal, flag, 0);
            self.registers.insert(body.result(op), is_clear);
        } else if let Some(probe) = body.cast::<Probe>(op) {
            let arguments = [probe.kernel(body) as i64, probe.ends(body).into()].map(|it| self.emit.integer(I64, it));
            self.serve(op, Service::Probe, &arguments);
        } else {
            return Err(self.unsupported(op));
        }
        Ok(())
    }

    fn invoke(&mut self, invoke: Invoke) -> Result<()> {
        let (site, results) = (self.emit.output.host_call(self.body, invoke)?, invoke.results(self.body));
        let mut words = self.flatten(&invoke.arguments(self.body));
        let first_result = words.len();
        words.extend(self.flat_types(&results).into_iter().map(|ty| self.emit.integer(ty, 0)));
        let (site, array) = (self.emit.integer(I64, site as i64), self.emit.stack_array(&words, WORD_BYTES));
        self.serve(invoke.op(), Service::Invoke, &[site, array]);
        let load = |word: usize| self.emit.load_register(I64, array, (word * WORD_BYTES) as i64);
        let registers: Values = (first_result..words.len()).map(load).collect();
        self.bind(&results, &registers);
        Ok(())
    }
}
