//! Calls of the runtime's routines, and the ops of `host`.

use inkwell::IntPredicate;
use terrace_core::{Element, Op, Result};
use terrace_dialects::buffer::{Apply, Call};
use terrace_dialects::host::{Invoke, MayContinue, Probe};
use terrace_native::{Binding, Service, Word};

use super::{Cpu, WORD_BYTES};
use crate::emit::{Register, Registers};
use crate::translate::Translator;

impl<'c> Translator<'_, 'c, Cpu<'_, 'c>> {
    pub(super) fn routine(&mut self, call: Call) {
        let body = self.body;
        let addresses = [call.inputs(body), call.outputs(body)].concat().into_iter().map(|buffer| self.get(buffer));
        let words: Registers = addresses.chain(call.parameters(body).iter().map(|it| self.index(it))).collect();
        self.platform.output.program.frame.requirements.parallel_loops = true;
        let array = self.stack_array(&words, WORD_BYTES);
        self.call_runtime(&call.routine(body), &[array], None);
    }

    pub(super) fn apply_kernel(&mut self, apply: Apply) {
        let arguments = [self.get(apply.buffer(self.body)), self.index(&apply.count(self.body)[0])];
        let kernel = self.platform.output.runtime(&apply.kernel(self.body));
        self.emit.call(self.address(kernel), &arguments, None);
    }

    pub(super) fn host_op(&mut self, op: Op) -> Result<()> {
        let (body, emit) = (self.body, &self.emit);
        if let Some(invoke) = body.cast(op) {
            self.invoke(invoke)?;
        } else if body.is::<MayContinue>(op) {
            let flag = emit.load_volatile(emit.ty(Element::I8), self.address(Word::CANCELLED), 1);
            self.define(op, &[emit.compare(IntPredicate::EQ, flag, emit.integer(Element::I8, 0))]);
        } else if let Some(probe) = body.cast::<Probe>(op) {
            let arguments = [probe.kernel(body) as i64, probe.ends(body).into()].map(|it| emit.index(it));
            self.serve(op, Service::Probe, &arguments);
        } else {
            return Err(self.unsupported(op));
        }
        Ok(())
    }

    fn invoke(&mut self, invoke: Invoke) -> Result<()> {
        let site = self.platform.output.host_call(self.body, invoke)?;
        let (mut words, types) =
            (self.flatten(&invoke.arguments(self.body)), self.flat_types(&invoke.results(self.body)));
        let first_result = words.len();
        words.extend(types.iter().map(|ty| ty.const_zero()));
        let array = self.stack_array(&words, WORD_BYTES);
        self.serve(invoke.op(), Service::Invoke, &[self.emit.index(site as i64), array]);
        let load = |(ty, word)| self.emit.load(ty, self.emit.displaced(array, (word * WORD_BYTES) as i64), WORD_BYTES);
        let results: Registers = types.into_iter().zip(first_result..).map(load).collect();
        self.define(invoke.op(), &results);
        Ok(())
    }

    fn serve(&mut self, op: Op, service: Service, arguments: &[Register<'c>]) {
        let function = self.platform.output.word(Binding::Service(service));
        let arguments = [&[self.address(Word::CALL)], arguments].concat();
        let result = self.emit.call(self.address(function), &arguments, Some(self.emit.ty(Element::I64)))[0];
        self.check(op, self.emit.compare(IntPredicate::NE, result, self.emit.index(0)), "the host has failed");
    }
}
