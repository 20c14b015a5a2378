//! Accesses to buffers, and views of them. In memory an `i1` is a byte that is 0 or 1.

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;
use terrace_core::{Affine, Element, Op, Result, Type, Value};
use terrace_dialects::buffer::{Dim, Flatten, Load, LoadFirst, Store, StoreFirst, View};

use super::{Platform, Translator, dynamic_sizes};
use crate::emit::Register;

impl<'c, P: Platform<'c>> Translator<'_, 'c, P> {
    pub(super) fn buffer_op(&mut self, op: Op) -> Result<()> {
        let (body, emit) = (self.body, &self.emit);
        if let Some(load) = body.cast::<Load>(op) {
            let (address, ty) = (self.element(op, load.buffer(body), &load.index(body))?, body.ty(load.result(body)));
            let loaded = emit.load(emit.ty(in_memory(ty)), address, P::alignment(ty));
            self.define(op, &[self.in_register(ty, loaded)]);
        } else if let Some(store) = body.cast::<Store>(op) {
            let (address, ty) = (self.element(op, store.buffer(body), &store.index(body))?, body.ty(store.value(body)));
            let stored = emit.cast(Opcode::ZExt, self.get(store.value(body)), emit.ty(in_memory(ty)));
            emit.store(stored, address, P::alignment(ty));
        } else if let Some(load) = body.cast::<LoadFirst>(op) {
            let (address, ty) = (self.element(op, load.buffer(body), &load.index(body))?, body.ty(load.result(body)));
            let (stored, mask) = (emit.ty(in_memory(ty)), self.first_lanes(load.count(body), ty));
            let loaded =
                emit.intrinsic("masked.load", &[stored, emit.address_type()], &[address, mask, stored.const_zero()]);
            self.define(op, &[self.in_register(ty, loaded[0])]);
        } else if let Some(store) = body.cast::<StoreFirst>(op) {
            let (address, ty) = (self.element(op, store.buffer(body), &store.index(body))?, body.ty(store.value(body)));
            let stored = emit.cast(Opcode::ZExt, self.get(store.value(body)), emit.ty(in_memory(ty)));
            let mask = self.first_lanes(store.count(body), ty);
            emit.intrinsic("masked.store", &[stored.get_type(), emit.address_type()], &[stored, address, mask]);
        } else if let Some(dim) = body.cast::<Dim>(op) {
            self.define(op, &[self.size(dim.source(body), dim.dimension(body))]);
        } else if let Some(view) = body.cast::<View>(op) {
            let mut registers = self.flatten(&view.dynamic_sizes(body));
            registers.insert(0, self.offset(view.arena(body), &view.offset(body)[0]));
            self.define(op, &registers);
        } else if let Some(flatten) = body.cast::<Flatten>(op) {
            // An address has no extent to speak of.
            self.define(op, &[self.offset(flatten.source(body), &flatten.offset(body)[0]), emit.index(0)]);
        } else {
            P::op(self, op)?;
        }
        Ok(())
    }

    /// A value of some type, from its form in memory.
    fn in_register(&self, ty: Type, loaded: Register<'c>) -> Register<'c> {
        match ty.element() {
            Element::I1 => self.emit.compare(IntPredicate::NE, loaded, loaded.get_type().const_zero()),
            _ => loaded,
        }
    }

    /// The mask of the first `count` lanes of a vector.
    fn first_lanes(&self, count: Value, ty: Type) -> Register<'c> {
        let (mask, count) = (self.emit.ty(ty.with_element(Element::I1)), self.get(count));
        self.emit.intrinsic("get.active.lane.mask", &[mask, count.get_type()], &[self.emit.index(0), count])[0]
    }

    /// The address that lies some elements into a buffer.
    pub(crate) fn offset(&self, buffer: Value, elements: &Affine) -> Register<'c> {
        self.emit.offset(self.get(buffer), self.body.ty(buffer).element(), self.index(elements))
    }

    fn element(&self, access: Op, buffer: Value, index: &[Affine]) -> Result<Register<'c>> {
        match index {
            [] => Ok(self.get(buffer)),
            [index] => Ok(self.offset(buffer, index)),
            _ => Err(self.unsupported(access).with_note("an access must have been flattened to one index")),
        }
    }

    fn size(&self, buffer: Value, dimension: usize) -> Register<'c> {
        let shape = self.body.ty(buffer).shape();
        match shape[dimension].get() {
            Some(size) => self.emit.index(size),
            None => self.registers[&buffer][1 + dynamic_sizes(&shape[..dimension])],
        }
    }
}

fn in_memory(ty: Type) -> Type {
    if ty.element() == Element::I1 { ty.with_element(Element::I8) } else { ty }
}
