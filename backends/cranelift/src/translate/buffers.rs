//! The ops of `buffer`.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;
use terrace_core::{Affine, Op, Result, Tensor, Value};
use terrace_dialects::buffer::{
    Alloc, Apply, Arena, Constant, Contract, Dim, Flatten, GetGlobal, Load, Output, Resize, Store, View,
};
use terrace_native::{Axes, Binding, ProgramBuilder, Service, Word};
use terrace_runtime::{ALIGNMENT, ALL_THREADS};

use super::{Translator, dynamic_sizes};
use crate::emit::{Base, Values};

const _: () = assert!(Contract::MAX_AXES <= terrace_runtime::MAX_AXES);

/// A memref. Views at constant offsets differ only in the displacement, so they cost no register or instruction.
#[derive(Clone)]
pub(super) struct Buffer {
    pub(super) base: Base,
    pub(super) displacement: i64,
    /// The sizes of the dynamic dimensions.
    pub(super) sizes: SmallVec<[ir::Value; 2]>,
}

impl Buffer {
    fn at((base, displacement): (Base, i64)) -> Self {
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
            self.emit.store(self.layout(store.value(body)), stored, address, displacement);
        } else if let Some(dim) = body.cast::<Dim>(op) {
            let size = self.size(dim.source(body), dim.dimension(body));
            self.registers.insert(dim.result(body), size);
        } else if let Some(contract) = body.cast::<Contract>(op) {
            self.contract(contract)?;
        } else if let Some(apply) = body.cast::<Apply>(op) {
            let arguments = [self.pointer(apply.buffer(body)), self.index(&apply.count(body)[0])];
            self.emit.call_runtime(&apply.kernel(body), &arguments, None);
        } else if let Some(call) = body.cast(op) {
            self.routine(call);
        } else {
            let buffer = self.storage(op).map_err(|error| error.at(body.location(op)))?;
            self.buffers.insert(body.result(op), buffer);
        }
        Ok(())
    }

    /// Translates an op that gives a buffer.
    fn storage(&mut self, op: Op) -> Result<Buffer> {
        let body = self.body;
        Ok(if let Some(view) = body.cast::<View>(op) {
            let sizes = view.dynamic_sizes(body).into_iter().map(|size| self.get(size)).collect();
            Buffer { sizes, ..Buffer::at(self.offset(view.arena(body), &view.offset(body)[0])) }
        } else if let Some(flatten) = body.cast::<Flatten>(op) {
            // An address has no extent to speak of, which a negative size tells the GPU simulator.
            let sizes = [self.emit.integer(I64, -1)].into_iter().collect();
            Buffer { sizes, ..Buffer::at(self.offset(flatten.source(body), &flatten.offset(body)[0])) }
        } else if let Some(output) = body.cast::<Output>(op) {
            self.result_storage(output)
        } else if let Some(arena) = body.cast::<Arena>(op) {
            let bytes = body.ty(arena.result(body)).count().unwrap_or_default() as usize;
            if self.is_on_device(op) { self.device_arena(bytes) } else { self.arena(bytes) }
        } else if let Some(constant) = body.cast::<Constant>(op) {
            let (word, displacement) = match self.is_on_device(op) {
                true => (self.emit.output.device_constant(constant.value(body)), 0),
                false => self.emit.output.constant_buffer(body, constant)?,
            };
            Buffer::at((Base::Word(word), displacement))
        } else if let Some(global) = body.cast::<GetGlobal>(op) {
            let place = if self.is_on_device(op) { ProgramBuilder::device_global } else { ProgramBuilder::global };
            Buffer::at((Base::Word(place(self.emit.output, self.input.module, &global.global(body))?), 0))
        } else if let Some(alloc) = body.cast::<Alloc>(op) {
            self.alloc(alloc)
        } else if let Some(resize) = body.cast::<Resize>(op) {
            self.resize(resize)
        } else {
            return Err(self.unsupported(op));
        })
    }

    /// The address that lies some elements into a buffer.
    fn offset(&mut self, buffer: Value, elements: &Affine) -> (Base, i64) {
        let Buffer { mut base, displacement, .. } = self.buffers[&buffer];
        let (variable, constant) = self.split(elements, self.body.ty(buffer).element().bytes() as i64);
        if let Some(variable) = variable {
            let start = self.emit.base(base);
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
    fn element(&mut self, buffer: Value, index: &[Affine]) -> (ir::Value, i64) {
        let (base, displacement) = self.offset(buffer, index.first().unwrap_or(&Affine::default()));
        (self.emit.base(base), displacement)
    }

    /// Makes the load that gives `value`. That of a float or vector is deferred to its first use, which saves a
    /// register meanwhile, and lets Cranelift fold it into that use.
    pub(super) fn load(&mut self, value: Value) -> ir::Value {
        let body = self.body;
        let load = body.producer::<Load>(value).expect("only loads are deferred");
        let (address, displacement) = self.element(load.buffer(body), &load.index(body));
        let loaded = self.emit.load(self.layout(value), address, displacement);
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
    pub(super) fn pointer(&mut self, buffer: Value) -> ir::Value {
        let Buffer { base, displacement, .. } = self.buffers[&buffer];
        self.absolute((base, displacement))
    }

    fn absolute(&mut self, (base, displacement): (Base, i64)) -> ir::Value {
        let base = self.emit.base(base);
        self.emit.displaced(base, displacement)
    }

    pub(super) fn size(&mut self, buffer: Value, dimension: usize) -> ir::Value {
        let shape = self.body.ty(buffer).shape();
        match shape[dimension].get() {
            Some(size) => self.emit.integer(I64, size),
            None => self.buffers[&buffer].sizes[dynamic_sizes(&shape[..dimension])],
        }
    }

    fn arena(&mut self, bytes: usize) -> Buffer {
        let start = self.arenas.used.next_multiple_of(ALIGNMENT);
        self.arenas.used = start + bytes;
        self.arenas.peak = self.arenas.peak.max(self.arenas.used);
        Buffer::at((Base::Register(self.arenas.base), start as i64))
    }

    fn device_arena(&mut self, bytes: usize) -> Buffer {
        let (word, displacement) = self.emit.output.device_arena(bytes);
        Buffer::at((Base::Word(word), displacement))
    }

    fn constant(&mut self, tensor: Tensor) -> Result<(Base, i64)> {
        self.emit.output.constant(tensor).map(|(word, displacement)| (Base::Word(word), displacement))
    }

    fn result_storage(&mut self, output: Output) -> Buffer {
        let (position, dynamic) = (output.position(self.body), output.dynamic_sizes(self.body));
        let port = self.frame().results[position].clone();
        if dynamic.is_empty() {
            return Buffer::at((Base::Word(port.address), 0));
        }
        let sizes: SmallVec<_> = dynamic.into_iter().map(|size| self.get(size)).collect();
        port.sizes.iter().zip(&sizes).for_each(|(&word, &size)| self.emit.set_word(word, size));
        let arguments = [self.emit.word(Word::CALL), self.emit.integer(I64, position as i64)];
        let provider = self.emit.output.word(Binding::Provider);
        let address = self.emit.call(provider, &arguments, Some(I64))[0];
        self.check(output.op(), address, "out of memory");
        Buffer { base: Base::Register(address), displacement: 0, sizes }
    }

    fn alloc(&mut self, alloc: Alloc) -> Buffer {
        let sizes: Values = alloc.sizes(self.body).iter().map(|size| self.index(size)).collect();
        let bytes = self.checked_bytes(alloc.op(), &sizes);
        self.allocation_site(alloc.op(), &sizes, ("allocate", Service::Allocate), &[bytes])
    }

    fn resize(&mut self, resize: Resize) -> Buffer {
        let (op, source) = (resize.op(), resize.source(self.body));
        let mut sizes: Values =
            (0..self.body.ty(source).rank()).map(|dimension| self.size(source, dimension)).collect();
        let present = self.checked_bytes(op, &sizes);
        sizes[0] = self.get(resize.rows(self.body));
        let bytes = self.checked_bytes(op, &sizes);
        let (contents, kept) = (self.pointer(source), self.emit.ins().smin(present, bytes));
        self.allocation_site(op, &sizes, ("reallocate", Service::Reallocate), &[bytes, contents, kept])
    }

    /// How many bytes the buffer that `op` gives would take with these sizes.
    fn checked_bytes(&mut self, op: Op, sizes: &[ir::Value]) -> ir::Value {
        let mut bytes = self.emit.integer(I64, self.body.ty(self.body.result(op)).element().bytes() as i64);
        let (mut signs, mut overflows) = (self.emit.integer(I64, 0), self.emit.integer(I8, 0));
        for &size in sizes {
            let overflowed;
            (bytes, overflowed) = self.emit.ins().smul_overflow(bytes, size);
            (signs, overflows) = (self.emit.ins().bor(signs, size), self.emit.ins().bor(overflows, overflowed));
        }
        let not_negative = self.emit.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, signs, 0);
        self.check(op, not_negative, "the shape has a negative size");
        let fits = self.emit.ins().icmp_imm_s(IntCC::Equal, overflows, 0);
        self.check(op, fits, "the shape has too many elements");
        bytes
    }

    /// Gets the buffer that `op` gives from a function of the runtime, or from the like service of the device. Either takes
    /// a new site and then `arguments`.
    fn allocation_site(
        &mut self,
        op: Op,
        sizes: &[ir::Value],
        (function, service): (&str, Service),
        arguments: &[ir::Value],
    ) -> Buffer {
        let address = if self.is_on_device(op) {
            let site = self.emit.output.device_allocation_site();
            let site = self.emit.integer(I64, site as i64);
            self.serve(op, service, &[&[site], arguments].concat())
        } else {
            let site = self.emit.output.allocation_site();
            let (site, context) = (self.emit.integer(I64, site as i64), self.emit.word(Word::CONTEXT));
            let address = self.emit.call_runtime(function, &[&[context, site], arguments].concat(), Some(I64))[0];
            self.check(op, address, "out of memory");
            address
        };

        let shape = self.body.ty(self.body.result(op)).shape();
        let sizes = shape.iter().zip(sizes).filter(|(dim, _)| dim.is_dynamic()).map(|(_, &size)| size).collect();
        Buffer { base: Base::Register(address), displacement: 0, sizes }
    }

    fn contract(&mut self, contract: Contract) -> Result<()> {
        let body = self.body;
        let axes = match Axes::of(body, contract)? {
            Axes::Known(table) => {
                let place = self.constant(table)?;
                self.absolute(place)
            }
            Axes::Computed(fields) => {
                let fields: Values = fields.iter().map(|field| self.index(field)).collect();
                self.emit.stack_array(&fields, size_of::<i64>())
            }
        };
        let kernel = format!("contract_{}", body.ty(contract.output(body)).element());
        let [lhs, rhs, output] =
            [contract.lhs(body), contract.rhs(body), contract.output(body)].map(|buffer| self.pointer(buffer));
        let (context, rank) =
            (self.emit.word(Word::CONTEXT), self.emit.integer(I64, contract.sizes(body).len() as i64));
        let thread = self.thread.unwrap_or_else(|| self.emit.integer(I64, ALL_THREADS as i64));
        self.emit.call_runtime(&kernel, &[context, thread, lhs, rhs, output, axes, rank], None);
        self.frame().requirements.contractions = true;
        Ok(())
    }
}
