//! The ops of `buffer`.

use std::collections::hash_map::Entry;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;
use terrace_core::{Affine, Element, Op, Result, Scalar, Tensor, Value, bail};
use terrace_dialects::buffer::{
    Alloc, Arena, Constant, Contract, Dim, Flatten, GetGlobal, Global, Load, Output, Resize, Store, View,
};
use terrace_runtime::{ALIGNMENT, allocate, contract_f32, contract_f64, reallocate};

use super::{Translator, dynamic_sizes, writes};
use crate::emit::{Base, Values};
use crate::program::Word;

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
            Buffer::at(self.offset(view.arena(body), &Affine::default(), view.offset(body) as i64))
        } else if let Some(flatten) = body.cast::<Flatten>(op) {
            // An address has no extent to speak of.
            let sizes = [self.emit.integer(I64, 0)].into_iter().collect();
            Buffer { sizes, ..Buffer::at(self.offset(flatten.source(body), &flatten.offset(body)[0], 0)) }
        } else if let Some(output) = body.cast::<Output>(op) {
            Buffer::at((Base::Word(self.output.program.results[output.position(body)].address), 0))
        } else if let Some(arena) = body.cast::<Arena>(op) {
            self.arena(body.ty(arena.result(body)).count().unwrap_or_default() as usize)
        } else if let Some(constant) = body.cast::<Constant>(op) {
            let mut data = constant.value(body);
            if writes::may_be_written(body, constant.result(body)) {
                // It is a mistake if a store does reach it, and the mistake must not spread to the tensor's clones.
                data.bytes_mut()?;
            }
            Buffer::at(self.keep(&data)?)
        } else if let Some(global) = body.cast::<GetGlobal>(op) {
            Buffer::at(self.global(&global.global(body))?)
        } else if let Some(alloc) = body.cast::<Alloc>(op) {
            self.alloc(alloc)
        } else if let Some(resize) = body.cast::<Resize>(op) {
            self.resize(resize)
        } else {
            return Err(self.unsupported(op));
        })
    }

    /// The address that lies `elements` elements and `bytes` bytes into a buffer.
    fn offset(&mut self, buffer: Value, elements: &Affine, bytes: i64) -> (Base, i64) {
        let Buffer { mut base, displacement, .. } = self.buffers[&buffer];
        let (variable, constant) = self.split(elements, self.body.ty(buffer).element().bytes() as i64);
        if let Some(variable) = variable {
            let start = self.emit.base(base);
            base = Base::Register(self.emit.sum(start, variable));
        }
        (base, displacement.wrapping_add(constant).wrapping_add(bytes))
    }

    fn check_flat(&self, access: Op, buffer: Value) -> Result<()> {
        if self.body.ty(buffer).rank() > 1 {
            return Err(self.unsupported(access).with_note("an access must have been flattened to one index"));
        }
        Ok(())
    }

    /// The address and displacement of an access.
    fn element(&mut self, buffer: Value, index: &[Affine]) -> (ir::Value, i64) {
        let (base, displacement) = self.offset(buffer, index.first().unwrap_or(&Affine::default()), 0);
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
        if let Base::Fixed(address) = base {
            return self.emit.integer(I64, address.wrapping_add(displacement));
        }
        let base = self.emit.base(base);
        self.emit.displaced(base, displacement)
    }

    fn size(&mut self, buffer: Value, dimension: usize) -> ir::Value {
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

    /// The address of a tensor's elements, which the executable keeps alive.
    fn keep(&mut self, tensor: &Tensor) -> Result<(Base, i64)> {
        let tensor = tensor.expanded()?;
        let address = Base::of(tensor.bytes().expect("it is expanded").as_ptr());
        self.output.program.constants.push(tensor);
        Ok(address)
    }

    fn global(&mut self, name: &str) -> Result<(Base, i64)> {
        let storage = match self.output.program.globals.entry(name.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let definition = self.input.module.lookup(name);
                let Some(initial) = definition.and_then(|body| Some(body.cast::<Global>(body.root())?.initial(body)))
                else {
                    bail!("there is no such global")
                };
                unknown.insert(initial)
            }
        };
        // Only the first time does this copy the initial value.
        Ok(Base::of(storage.bytes_mut()?.as_mut_ptr()))
    }

    fn alloc(&mut self, alloc: Alloc) -> Buffer {
        let sizes: Values = alloc.sizes(self.body).iter().map(|size| self.index(size)).collect();
        let bytes = self.checked_bytes(alloc.op(), &sizes);
        self.allocation_site(alloc.op(), &sizes, allocate as *const u8, &[bytes])
    }

    fn resize(&mut self, resize: Resize) -> Buffer {
        let (op, source) = (resize.op(), resize.source(self.body));
        let mut sizes: Values =
            (0..self.body.ty(source).rank()).map(|dimension| self.size(source, dimension)).collect();
        let present = self.checked_bytes(op, &sizes);
        sizes[0] = self.get(resize.rows(self.body));
        let bytes = self.checked_bytes(op, &sizes);
        let (contents, kept) = (self.pointer(source), self.emit.ins().smin(present, bytes));
        self.allocation_site(op, &sizes, reallocate as *const u8, &[bytes, contents, kept])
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

    /// Gets the buffer that `op` gives from a function of the runtime, which takes a new site and then `arguments`.
    fn allocation_site(&mut self, op: Op, sizes: &[ir::Value], function: *const u8, arguments: &[ir::Value]) -> Buffer {
        let requirements = &mut self.output.program.requirements;
        let site = self.emit.integer(I64, requirements.allocation_sites as i64);
        requirements.allocation_sites += 1;
        let context = self.emit.word(Word::CONTEXT);
        let address = self.emit.call(function, &[&[context, site], arguments].concat(), Some(I64))[0];
        self.check(op, address, "out of memory");

        let shape = self.body.ty(self.body.result(op)).shape();
        let sizes = shape.iter().zip(sizes).filter(|(dim, _)| dim.is_dynamic()).map(|(_, &size)| size).collect();
        Buffer { base: Base::Register(address), displacement: 0, sizes }
    }

    fn contract(&mut self, contract: Contract) -> Result<()> {
        let body = self.body;
        let (sizes, [lhs, rhs, output]) = (contract.sizes(body), contract.strides(body));
        // These are the fields of each `terrace_runtime::Axis`.
        let fields: Vec<_> =
            (0..sizes.len()).flat_map(|axis| [&sizes[axis], &lhs[axis], &rhs[axis], &output[axis]]).collect();
        let axes = match fields.iter().map(|field| field.as_constant().map(Scalar::index)).collect::<Option<Vec<_>>>() {
            Some(known) => {
                let table = self.keep(&Tensor::from_elements(Element::Index, &[known.len() as i64], known)?)?;
                self.absolute(table)
            }
            None => {
                let fields: Values = fields.iter().map(|field| self.index(field)).collect();
                self.emit.stack_array(&fields, size_of::<i64>())
            }
        };
        let kernel = match body.ty(contract.output(body)).element() {
            Element::F32 => contract_f32 as *const u8,
            _ => contract_f64 as *const u8,
        };
        let [lhs, rhs, output] =
            [contract.lhs(body), contract.rhs(body), contract.output(body)].map(|buffer| self.pointer(buffer));
        let (context, rank) = (self.emit.word(Word::CONTEXT), self.emit.integer(I64, sizes.len() as i64));
        self.emit.call(kernel, &[context, lhs, rhs, output, axes, rank], None);
        self.output.program.requirements.contractions = true;
        Ok(())
    }
}
