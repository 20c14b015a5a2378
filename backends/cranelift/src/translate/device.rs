//! The host's side of `kernel`: launches, transfers and storage on the device.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use terrace_core::{Op, Result, Value};
use terrace_dialects::kernel::{self, Download, LaunchFunc, Read, Upload};
use terrace_native::{Binding, Service, Word};

use super::Translator;
use crate::emit::Values;

impl Translator<'_> {
    pub(super) fn device_op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(launch) = body.cast(op) {
            self.launch(launch)?;
        } else if let Some(upload) = body.cast::<Upload>(op) {
            self.transfer(op, Service::Upload, [upload.source(body), upload.target(body)]);
        } else if let Some(download) = body.cast::<Download>(op) {
            self.transfer(op, Service::Download, [download.source(body), download.target(body)]);
        } else if let Some(read) = body.cast(op) {
            self.read(read);
        } else {
            return Err(self.unsupported(op));
        }
        Ok(())
    }

    /// Whether the program is for a GPU, and `op` gives storage there.
    pub(super) fn is_on_device(&self, op: Op) -> bool {
        self.input.has_device && kernel::is_on_device(self.body, op)
    }

    /// Calls a service, and returns what it gives unless it fails.
    pub(super) fn serve(&mut self, op: Op, service: Service, arguments: &[ir::Value]) -> ir::Value {
        let (function, call) = (self.emit.output.word(Binding::Service(service)), self.emit.word(Word::CALL));
        let result = self.emit.call(function, &[&[call], arguments].concat(), Some(I64))[0];
        self.check(op, result, "the host or the device has failed");
        result
    }

    fn launch(&mut self, launch: LaunchFunc) -> Result<()> {
        let kernel = self.emit.output.kernel(&launch.kernel(self.body))?;
        let mut parameters = self.flatten(&launch.arguments(self.body));
        parameters.iter_mut().for_each(|parameter| *parameter = self.bits(*parameter));
        parameters.insert(0, self.emit.integer(I64, 0));
        let arguments = [
            self.emit.integer(I64, kernel as i64),
            self.index(&launch.blocks(self.body)[0]),
            self.emit.stack_array(&parameters, size_of::<u64>()),
            self.emit.integer(I64, parameters.len() as i64),
        ];
        self.serve(launch.op(), Service::Launch, &arguments);
        Ok(())
    }

    /// A scalar's bits, extended with zeros.
    fn bits(&mut self, mut scalar: ir::Value) -> ir::Value {
        let ty = self.emit.types(&[scalar])[0];
        if ty.is_float() {
            scalar = self.emit.ins().bitcast(if ty.bits() == 32 { I32 } else { I64 }, MemFlagsData::new(), scalar);
        }
        if ty.bits() < 64 { self.emit.ins().uextend(I64, scalar) } else { scalar }
    }

    fn transfer(&mut self, op: Op, service: Service, [source, target]: [Value; 2]) {
        let ty = self.body.ty(source);
        let mut bytes = self.emit.integer(I64, ty.element().bytes() as i64);
        let sizes: Values = (0..ty.rank()).map(|dimension| self.size(source, dimension)).collect();
        for (dimension, size) in sizes.into_iter().enumerate() {
            bytes = self.emit.ins().imul(bytes, size);
            if ty.shape()[dimension].is_dynamic() {
                let other = self.size(target, dimension);
                let are_equal = self.emit.ins().icmp(IntCC::Equal, size, other);
                self.check(op, are_equal, "the operands' shapes differ");
            }
        }
        let arguments = [self.pointer(source), self.pointer(target), bytes];
        self.serve(op, service, &arguments);
    }

    fn read(&mut self, read: Read) {
        let (result, zero) = (read.result(self.body), self.emit.integer(I64, 0));
        let (layout, slot) = (self.layout(result), self.emit.stack_array(&[zero], size_of::<u64>()));
        let bytes = self.emit.integer(I64, layout.element.bytes() as i64);
        let cell = self.pointer(read.cell(self.body));
        self.serve(read.op(), Service::Download, &[cell, slot, bytes]);
        let element = self.emit.load(layout, slot, 0);
        self.registers.insert(result, element);
    }
}
