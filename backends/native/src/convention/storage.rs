//! The ops of `buffer` that give storage.

use terrace_core::{Builder, Op, Result, Scalar, Type, Value};
use terrace_dialects::abi::{self, address_type};
use terrace_dialects::arith::{AndI, CmpI, IntegerPredicate, MinSI, MulI, OrI};
use terrace_dialects::buffer::{Alloc, Arena, Constant, GetGlobal, Output, Resize};
use terrace_dialects::kernel;
use terrace_runtime::ALIGNMENT;

use super::calls::call;
use super::{Lowering, address_in, dynamic_dimensions, index, size};
use crate::{Binding, Service, Slot};

impl Lowering<'_> {
    /// The buffer that an op gives, if it gives storage.
    pub(super) fn storage(&mut self, b: &mut Builder, op: Op) -> Result<Option<Value>> {
        let is_on_device = self.is_on_device(b, op);
        let (slot, offset) = if let Some(output) = b.cast(op) {
            return Ok(Some(self.output(b, output)));
        } else if let Some(alloc) = b.cast(op) {
            return Ok(Some(self.alloc(b, alloc)));
        } else if let Some(resize) = b.cast(op) {
            return Ok(Some(self.resize(b, resize)));
        } else if b.is::<Arena>(op) {
            let bytes = result_type(b, op).count().unwrap_or_default() as usize;
            if !is_on_device {
                return Ok(Some(self.arena(b, op, bytes)));
            }
            self.builder.device_arena(bytes)
        } else if let Some(constant) = b.cast::<Constant>(op) {
            match is_on_device {
                true => (self.builder.device_constant(constant.value(b)), 0),
                false => self.builder.constant_buffer(b, constant)?,
            }
        } else if let Some(global) = b.cast::<GetGlobal>(op) {
            let binding = if is_on_device { Binding::DeviceGlobal } else { Binding::Global };
            (self.builder.global(self.module, &global.global(b), binding)?, 0)
        } else {
            return Ok(None);
        };
        let address = address_in(b, slot);
        Ok(Some(abi::Buffer::build(b, address, &[], offset, result_type(b, op))))
    }

    fn is_on_device(&self, b: &Builder, op: Op) -> bool {
        self.has_device && kernel::is_on_device(b, op)
    }

    fn arena(&mut self, b: &mut Builder, op: Op, bytes: usize) -> Value {
        let start = self.arena.used_bytes.next_multiple_of(ALIGNMENT);
        self.arena.used_bytes = start + bytes;
        self.arena.peak_bytes = self.arena.peak_bytes.max(self.arena.used_bytes);
        abi::Buffer::build(b, self.arena.address, &[], start as i64, result_type(b, op))
    }

    /// The caller has given the storage of a static result. For any other, the code tells it the sizes and then asks.
    fn output(&mut self, b: &mut Builder, output: Output) -> Value {
        let position = output.position(b);
        let sizes = output.dynamic_sizes(b);
        let port = &self.builder.program.frame.results[position];
        let address = if sizes.is_empty() {
            address_in(b, port.address)
        } else {
            for (slot, &size) in port.sizes.iter().zip(&sizes) {
                abi::SetSlot::build(b, size, slot.number());
            }
            let arguments = [address_in(b, Slot::CALL), b.index(position as i64)];
            let address = call(b, self.builder.slot(Binding::Provider), &arguments, address_type());
            self.check(b, output.op(), address, "out of memory");
            address
        };
        abi::Buffer::build(b, address, &sizes, 0, result_type(b, output.op()))
    }

    fn alloc(&mut self, b: &mut Builder, alloc: Alloc) -> Value {
        let sizes: Vec<_> = alloc.sizes(b).iter().map(|size| index(b, size)).collect();
        let bytes = self.checked_bytes(b, alloc.op(), &sizes);
        self.allocation_site(b, alloc.op(), &sizes, ("allocate", Service::Allocate), &[bytes])
    }

    fn resize(&mut self, b: &mut Builder, resize: Resize) -> Value {
        let op = resize.op();
        let source = resize.source(b);
        let mut sizes: Vec<_> = (0..b.ty(source).rank()).map(|dimension| size(b, source, dimension)).collect();
        let old_bytes = self.checked_bytes(b, op, &sizes);
        sizes[0] = resize.rows(b);
        let new_bytes = self.checked_bytes(b, op, &sizes);
        let kept_bytes = MinSI::build(b, old_bytes, new_bytes);
        self.allocation_site(b, op, &sizes, ("reallocate", Service::Reallocate), &[new_bytes, source, kept_bytes])
    }

    /// How many bytes the buffer that `op` gives would take with these sizes.
    fn checked_bytes(&mut self, b: &mut Builder, op: Op, sizes: &[Value]) -> Value {
        let zero = b.index(0);
        let mut bytes = b.index(result_type(b, op).element().bytes() as i64);
        let mut sign_bits = zero;
        let mut fits = b.constant(Scalar::from(true));
        for &size in sizes {
            let product_fits = abi::ProductFits::build(b, bytes, size);
            fits = AndI::build(b, fits, product_fits);
            bytes = MulI::build(b, bytes, size);
            sign_bits = OrI::build(b, sign_bits, size);
        }
        let is_not_negative = CmpI::build(b, sign_bits, zero, IntegerPredicate::Sge);
        self.check(b, op, is_not_negative, "the shape has a negative size");
        self.check(b, op, fits, "the shape has too many elements");
        bytes
    }

    /// Gets the buffer that `op` gives from a function of the runtime, or from the like service of the device. Either takes
    /// a new site and then `arguments`.
    fn allocation_site(
        &mut self,
        b: &mut Builder,
        op: Op,
        sizes: &[Value],
        (function, service): (&str, Service),
        arguments: &[Value],
    ) -> Value {
        let address = if self.is_on_device(b, op) {
            let site = b.index(self.builder.device_allocation_site() as i64);
            self.serve(b, op, service, &[&[site], arguments].concat())
        } else {
            let context = address_in(b, Slot::CONTEXT);
            let site = b.index(self.builder.allocation_site() as i64);
            let address =
                call(b, self.builder.runtime(function), &[&[context, site], arguments].concat(), address_type());
            self.check(b, op, address, "out of memory");
            address
        };
        let ty = result_type(b, op);
        let dynamic_sizes: Vec<_> = dynamic_dimensions(ty).map(|dimension| sizes[dimension]).collect();
        abi::Buffer::build(b, address, &dynamic_sizes, 0, ty)
    }
}

fn result_type(b: &Builder, op: Op) -> Type {
    b.ty(b.result(op))
}
