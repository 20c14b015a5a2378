//! State that lasts from call to call.

use std::sync::Arc;

use terrace_core::op::Symbol;
use terrace_core::op::constraint::TENSOR;
use terrace_core::text::SymbolName;
use terrace_core::{Behavior, Body, Buffer, Datum, Machine, Module, Result, Tensor, Type, ensure, for_each_index, ops};

use super::storage::STATIC_MEMREF;
use crate::graph::one;

ops! {
    /// Mutable storage that keeps its contents from call to call.
    Global("buffer.global") {
        attributes { sym_name: Arc<str>, initial: Tensor }
        traits { SYMBOL }
        syntax "@$sym_name$attributes = $initial"
    }

    /// The storage of a global.
    GetGlobal("buffer.get_global") {
        attributes { global: Symbol }
        results { result: one(STATIC_MEMREF) }
        traits { PURE }
        syntax "$global$attrs : $type(result)"
    }

    /// What a global holds, as a tensor. Later assignments do not change it.
    ReadGlobal("buffer.read_global") {
        attributes { global: Symbol }
        results { result: one(TENSOR) }
        traits { READS }
        syntax "$global$attrs : $type(result)"
    }

    /// Assigns a tensor to a global.
    WriteGlobal("buffer.write_global") {
        operands { value: one(TENSOR) }
        attributes { global: Symbol }
        syntax "$value, $global$attrs : $type(value)"
    }
}

impl Behavior for Global {
    fn evaluate(self, body: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Buffer::from_tensor(&self.initial(body))?)
    }
}

/// Checks that there is a global with the shape and elements of `ty`.
fn verify_global(module: &Module, name: &str, ty: Type) -> Result<()> {
    let initial = module.lookup(name).and_then(|global| Some(global.cast::<Global>(global.root())?.initial(global)));
    ensure!(
        initial.is_some_and(|initial| initial.ty() == ty.to_tensor()),
        "there is no global {} of type {ty}",
        SymbolName(name)
    );
    Ok(())
}

impl Behavior for GetGlobal {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        verify_global(module, &self.global(body), body.ty(self.result(body)))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(machine.global(&self.global(body))?)
    }
}

impl Behavior for ReadGlobal {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        verify_global(module, &self.global(body), body.ty(self.result(body)))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(machine.global(&self.global(body))?.buffer().to_tensor()?)
    }
}

impl Behavior for WriteGlobal {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        verify_global(module, &self.global(body), body.ty(self.value(body)))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (storage, value) = (machine.global(&self.global(body))?, machine.get(self.value(body)).tensor());
        for_each_index(value.shape(), |index| storage.buffer().store(index, value.at(index)?))?;
        Ok(Vec::new())
    }
}
