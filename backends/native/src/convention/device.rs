//! The host's side of `kernel`: launches and transfers.

use terrace_core::{Builder, Element, Op, Result, Value};
use terrace_dialects::abi;
use terrace_dialects::arith::{Bitcast, CmpI, ExtUI, IntegerPredicate, MulI};
use terrace_dialects::kernel::{Download, LaunchFunc, Mirror, Read, Upload};

use super::calls::array;
use super::{Lowering, dynamic_dimensions, index, parts, size};
use crate::Service;

impl Lowering<'_> {
    pub(super) fn device_call(&mut self, b: &mut Builder, op: Op) -> Result<Option<Vec<Value>>> {
        if let Some(launch) = b.cast(op) {
            self.launch(b, launch)?;
        } else if let Some(upload) = b.cast::<Upload>(op) {
            self.transfer(b, op, Service::Upload, upload.source(b), upload.target(b));
        } else if let Some(download) = b.cast::<Download>(op) {
            self.transfer(b, op, Service::Download, download.source(b), download.target(b));
        } else if let Some(mirror) = b.cast(op) {
            return Ok(Some(vec![self.mirror(b, mirror)]));
        } else if let Some(read) = b.cast(op) {
            return Ok(Some(vec![self.read(b, read)]));
        } else {
            return Ok(None);
        }
        Ok(Some(Vec::new()))
    }

    fn launch(&mut self, b: &mut Builder, launch: LaunchFunc) -> Result<()> {
        let kernel = self.builder.kernel(&launch.kernel(b))?;
        // The service fills in the first parameter.
        let mut parameters = vec![b.index(0)];
        for argument in launch.arguments(b) {
            let argument = if b.ty(argument).is_scalar() { zero_extended_bits(b, argument) } else { argument };
            parameters.extend(parts(b, argument));
        }
        let blocks = index(b, &launch.blocks(b)[0]);
        let arguments = [b.index(kernel as i64), blocks, array(b, &parameters), b.index(parameters.len() as i64)];
        self.serve(b, launch.op(), Service::Launch, &arguments);
        Ok(())
    }

    fn transfer(&mut self, b: &mut Builder, op: Op, service: Service, source: Value, target: Value) {
        for dimension in dynamic_dimensions(b.ty(source)) {
            let [source_size, target_size] = [source, target].map(|buffer| size(b, buffer, dimension));
            let are_equal = CmpI::build(b, source_size, target_size, IntegerPredicate::Eq);
            self.check(b, op, are_equal, "the operands' shapes differ");
        }
        let bytes = byte_count(b, source);
        self.serve(b, op, service, &[source, target, bytes]);
    }

    fn mirror(&mut self, b: &mut Builder, mirror: Mirror) -> Value {
        let source = mirror.source(b);
        let arguments = [b.index(self.builder.device_allocation_site() as i64), source, byte_count(b, source)];
        let address = self.serve(b, mirror.op(), Service::Mirror, &arguments);
        let dynamic_sizes = parts(b, source).split_off(1);
        abi::Buffer::build(b, address, &dynamic_sizes, 0, b.ty(source))
    }

    fn read(&mut self, b: &mut Builder, read: Read) -> Value {
        let ty = b.ty(read.result(b));
        let zero = b.index(0);
        let room = array(b, &[zero]);
        let arguments = [read.cell(b), room, b.index(ty.element().bytes() as i64)];
        self.serve(b, read.op(), Service::Download, &arguments);
        abi::Load::build(b, room, 0_usize, ty)
    }
}

fn byte_count(b: &mut Builder, buffer: Value) -> Value {
    let ty = b.ty(buffer);
    let static_sizes = ty.shape().iter().filter_map(|size| size.get());
    let static_bytes = b.index(static_sizes.fold(ty.element().bytes() as i64, i64::wrapping_mul));
    dynamic_dimensions(ty).fold(static_bytes, |bytes, dimension| {
        let size = size(b, buffer, dimension);
        MulI::build(b, bytes, size)
    })
}

/// A scalar as a kernel's parameter holds it.
fn zero_extended_bits(b: &mut Builder, mut scalar: Value) -> Value {
    let element = b.ty(scalar).element();
    if element.bits() == 64 {
        return scalar;
    }
    if element.is_float() {
        scalar = Bitcast::build(b, scalar, element.to_signed().into());
    }
    ExtUI::build(b, scalar, Element::I64.into())
}
