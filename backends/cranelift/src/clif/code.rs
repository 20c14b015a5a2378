//! From CLIF to machine code.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Element, Result, ensure};
use terrace_native::{Binding, ProgramBuilder, Slot};

use super::{Emitter, calls};
use crate::Host;
use crate::emit::{Emit, Value};
use crate::program::{self, Code};

/// Makes functions in CLIF, and has Cranelift compile them.
pub(crate) struct Generator<'a> {
    host: &'a Host,
    context: Context,
    shields: FxHashMap<Element, Slot>,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(host: &'a Host) -> Self {
        Self { host, context: Context::new(), shields: FxHashMap::default() }
    }
}

impl program::Generator for Generator<'_> {
    type Function = Function;

    fn shield(&mut self, element: Element, number: usize, output: &mut ProgramBuilder) -> Option<Function> {
        if self.shields.contains_key(&element) {
            return None;
        }
        self.shields.insert(element, output.slot(Binding::Function(number)));
        Some(calls::shield(self.host, element))
    }

    fn function<T>(
        &mut self,
        parameters: usize,
        fill: impl FnOnce(&mut dyn Emit, &[Value]) -> Result<T>,
    ) -> Result<(Function, T)> {
        let mut function = Function::new();
        let (mut emitter, parameters) = Emitter::new(self.host, &self.shields, &mut function, parameters);
        let outcome = fill(&mut emitter, &parameters)?;
        Ok((function, outcome))
    }

    fn compile(&mut self, function: Function, with_listing: bool) -> Result<Code> {
        self.context.clear();
        self.context.func = function;
        self.context.set_disasm(with_listing);
        let code = self
            .context
            .compile(self.host.isa(), &mut ControlPlane::default())
            .map_err(|error| Diagnostic::new(format!("Cranelift cannot compile the program: {:?}", error.inner)))?;
        ensure!(code.buffer.relocs().is_empty(), "the program needs an instruction that this machine lacks");
        Ok(Code { bytes: code.code_buffer().into(), entry: 0, listing: code.vcode.clone().unwrap_or_default() })
    }
}
