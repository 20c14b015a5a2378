//! Accesses to buffers, and views of them.

use smallvec::SmallVec;
use terrace_core::{Affine, Op, Result, Value};
use terrace_dialects::buffer::{Dim, Flatten, Load, LoadFirst, Store, StoreFirst, View};

use terrace_native::Slot;

use super::{Translator, dynamic_sizes};
use crate::emit::{self, Layout};

/// What an address is relative to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    /// An address that has been computed.
    Register(emit::Value),
    /// The address in a slot of the frame.
    Slot(Slot),
}

/// A memref. Views at constant offsets differ only in the displacement, so they cost no register or instruction.
#[derive(Clone)]
pub(super) struct Buffer {
    pub(super) base: Base,
    pub(super) displacement: i64,
    /// The sizes of the dynamic dimensions.
    pub(super) sizes: SmallVec<[emit::Value; 2]>,
}

impl Buffer {
    pub(super) fn at((base, displacement): (Base, i64)) -> Self {
        Self { base, displacement, sizes: SmallVec::new() }
    }
}

impl Translator<'_> {
    pub(super) fn buffer_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(load) = body.cast::<Load>(op) {
            self.check_flat(op, load.buffer(body))?;
            if self.layout(load.result(body)).needs_vector_register() {
                // The test of a `scan.while` may be translated a second time.
                self.registers.remove(&load.result(body));
                self.deferred.push(load);
            } else {
                self.load(load.result(body));
            }
        } else if let Some(store) = body.cast::<Store>(op) {
            self.check_flat(op, store.buffer(body))?;
            let (address, displacement) = self.element(store.buffer(body), &store.index(body));
            let stored = self.get(store.value(body));
            self.store_at(self.layout(store.value(body)), stored, address, displacement);
        } else if let Some(load) = body.cast::<LoadFirst>(op) {
            let (count, address, offset) = self.first_lanes(op, load.buffer(body), load.count(body))?;
            let loaded = self.emit.load_first(self.layout(load.result(body)), count, address, offset);
            self.registers.insert(load.result(body), loaded.ok_or_else(|| self.unsupported(op))?);
        } else if let Some(store) = body.cast::<StoreFirst>(op) {
            let (count, address, offset) = self.first_lanes(op, store.buffer(body), store.count(body))?;
            let (layout, stored) = (self.layout(store.value(body)), self.get(store.value(body)));
            self.emit.store_first(layout, count, stored, address, offset).ok_or_else(|| self.unsupported(op))?;
        } else if let Some(dim) = body.cast::<Dim>(op) {
            let size = self.size(dim.source(body), dim.dimension(body));
            self.registers.insert(dim.result(body), size);
        } else if let Some(view) = body.cast::<View>(op) {
            let sizes = view.dynamic_sizes(body).into_iter().map(|size| self.get(size)).collect();
            let start = self.offset(view.arena(body), &view.offset(body)[0]);
            self.buffers.insert(view.result(body), Buffer { sizes, ..Buffer::at(start) });
        } else if let Some(flatten) = body.cast::<Flatten>(op) {
            // An address has no extent to speak of, which a negative size tells the GPU simulator.
            let sizes = [self.integer(-1)].into_iter().collect();
            let start = self.offset(flatten.source(body), &flatten.offset(body)[0]);
            self.buffers.insert(flatten.result(body), Buffer { sizes, ..Buffer::at(start) });
        } else {
            return Err(self.unsupported(op));
        }
        Ok(())
    }

    /// The count, the address and the displacement of an access to the first lanes of a vector.
    fn first_lanes(&mut self, access: Op, buffer: Value, count: Value) -> Result<(emit::Value, emit::Value, i32)> {
        self.check_flat(access, buffer)?;
        let (address, displacement) = self.element(buffer, &self.body.index_list(access, 0));
        let (address, displacement) = self.emit.addressing_mode(address, displacement);
        Ok((self.get(count), address, displacement))
    }

    fn base(&mut self, base: Base) -> emit::Value {
        match base {
            Base::Register(address) => address,
            Base::Slot(slot) => self.emit.slot(slot),
        }
    }

    pub(super) fn load_at(&mut self, layout: Layout, address: emit::Value, displacement: i64) -> emit::Value {
        let (address, displacement) = self.emit.addressing_mode(address, displacement);
        self.emit.load(layout, address, displacement)
    }

    pub(super) fn store_at(&mut self, layout: Layout, value: emit::Value, address: emit::Value, displacement: i64) {
        let (address, displacement) = self.emit.addressing_mode(address, displacement);
        self.emit.store(layout, value, address, displacement);
    }

    /// The address that lies some elements into a buffer.
    fn offset(&mut self, buffer: Value, elements: &Affine) -> (Base, i64) {
        let Buffer { mut base, displacement, .. } = self.buffers[&buffer];
        let (variable, constant) = self.split(elements, self.body.ty(buffer).element().bytes() as i64);
        if let Some(variable) = variable {
            let start = self.base(base);
            base = Base::Register(self.emit.sum(start, variable));
        }
        (base, displacement.wrapping_add(constant))
    }

    fn check_flat(&self, access: Op, buffer: Value) -> Result<()> {
        if self.body.ty(buffer).rank() > 1 {
            return Err(self.unsupported(access).with_note("an access must have been flattened to one index"));
        }
        Ok(())
    }

    /// The address and displacement of an access.
    fn element(&mut self, buffer: Value, index: &[Affine]) -> (emit::Value, i64) {
        let (base, displacement) = self.offset(buffer, index.first().unwrap_or(&Affine::default()));
        (self.base(base), displacement)
    }

    /// Makes the load that gives `value`. That of a float or vector is deferred to its first use, which saves a
    /// register meanwhile, and lets the emitter fold it into that use.
    pub(super) fn load(&mut self, value: Value) -> emit::Value {
        let body = self.body;
        let load = body.producer::<Load>(value).expect("only loads are deferred");
        let (address, displacement) = self.element(load.buffer(body), &load.index(body));
        let loaded = self.load_at(self.layout(value), address, displacement);
        self.registers.insert(value, loaded);
        loaded
    }

    /// Makes the loads that are still deferred, since memory may be about to change.
    pub(super) fn make_deferred_loads(&mut self) {
        for load in std::mem::take(&mut self.deferred) {
            self.get(load.result(self.body));
        }
    }

    /// The address of a buffer's first element.
    pub(super) fn pointer(&mut self, buffer: Value) -> emit::Value {
        let Buffer { base, displacement, .. } = self.buffers[&buffer];
        let base = self.base(base);
        self.emit.displaced(base, displacement)
    }

    fn size(&mut self, buffer: Value, dimension: usize) -> emit::Value {
        let shape = self.body.ty(buffer).shape();
        match shape[dimension].get() {
            Some(size) => self.integer(size),
            None => self.buffers[&buffer].sizes[dynamic_sizes(&shape[..dimension])],
        }
    }
}
