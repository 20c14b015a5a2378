//! The ops of `buffer` that need the frame or the runtime: those that give storage, and the contraction.

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;
use terrace_core::{Element, Op, Result};
use terrace_dialects::buffer::{Alloc, Arena, Constant, Contract, GetGlobal, Output, Resize};
use terrace_dialects::kernel;
use terrace_native::{Axes, Binding, Word};
use terrace_runtime::{ALIGNMENT, ALL_THREADS};

use super::{Cpu, WORD_BYTES};
use crate::emit::{Register, Registers};
use crate::translate::Translator;

impl<'c> Translator<'_, 'c, Cpu<'_, 'c>> {
    /// Translates an op that gives a buffer.
    pub(super) fn storage(&mut self, op: Op) -> Result<Registers<'c>> {
        let body = self.body;
        if kernel::is_on_device(body, op) {
            return Err(self.unsupported(op).with_note("the LLVM backend's host code does not drive a GPU"));
        }
        let address = if let Some(output) = body.cast(op) {
            return Ok(self.result_storage(output));
        } else if let Some(alloc) = body.cast(op) {
            return Ok(self.alloc(alloc));
        } else if let Some(resize) = body.cast(op) {
            return Ok(self.resize(resize));
        } else if let Some(arena) = body.cast::<Arena>(op) {
            self.arena(body.ty(arena.result(body)).count().unwrap_or_default() as usize)
        } else if let Some(constant) = body.cast::<Constant>(op) {
            let place = self.platform.output.constant_buffer(body, constant)?;
            self.absolute(place)
        } else if let Some(global) = body.cast::<GetGlobal>(op) {
            let word = self.platform.output.global(self.platform.input.module, &global.global(body))?;
            self.address(word)
        } else {
            return Err(self.unsupported(op));
        };
        Ok([address][..].into())
    }

    fn absolute(&self, (word, displacement): (Word, i64)) -> Register<'c> {
        self.emit.displaced(self.address(word), displacement)
    }

    fn arena(&mut self, bytes: usize) -> Register<'c> {
        let cpu = &mut self.platform;
        let start = cpu.used_bytes.next_multiple_of(ALIGNMENT);
        cpu.used_bytes = start + bytes;
        cpu.peak_bytes = cpu.peak_bytes.max(cpu.used_bytes);
        self.emit.displaced(cpu.arenas, start as i64)
    }

    fn result_storage(&mut self, output: Output) -> Registers<'c> {
        let (position, mut registers) = (output.position(self.body), self.flatten(&output.dynamic_sizes(self.body)));
        let port = self.platform.output.program.frame.results[position].clone();
        if registers.is_empty() {
            return [self.address(port.address)][..].into();
        }
        port.sizes.iter().zip(&registers).for_each(|(&word, &size)| self.set_word(word, size));
        let provider = self.platform.output.word(Binding::Provider);
        let arguments = [self.address(Word::CALL), self.emit.index(position as i64)];
        let address = self.emit.call(self.address(provider), &arguments, Some(self.emit.address_type()))[0];
        self.check(output.op(), self.emit.is_not_null(address), "out of memory");
        registers.insert(0, address);
        registers
    }

    fn alloc(&mut self, alloc: Alloc) -> Registers<'c> {
        let sizes: Registers = alloc.sizes(self.body).iter().map(|size| self.index(size)).collect();
        let bytes = self.checked_bytes(alloc.op(), &sizes);
        self.allocation_site(alloc.op(), &sizes, "allocate", &[bytes])
    }

    fn resize(&mut self, resize: Resize) -> Registers<'c> {
        let (op, source) = (resize.op(), resize.source(self.body));
        let mut sizes: Registers =
            (0..self.body.ty(source).rank()).map(|dimension| self.size(source, dimension)).collect();
        let present = self.checked_bytes(op, &sizes);
        sizes[0] = self.get(resize.rows(self.body));
        let bytes = self.checked_bytes(op, &sizes);
        let kept = self.emit.intrinsic("smin", &[bytes.get_type()], &[present, bytes])[0];
        self.allocation_site(op, &sizes, "reallocate", &[bytes, self.get(source), kept])
    }

    /// How many bytes the buffer that `op` gives would take with these sizes.
    fn checked_bytes(&mut self, op: Op, sizes: &[Register<'c>]) -> Register<'c> {
        let emit = &self.emit;
        let mut bytes = emit.index(self.body.ty(self.body.result(op)).element().bytes() as i64);
        let (zero, never) = (emit.index(0), emit.integer(Element::I1, 0));
        let (mut signs, mut overflows) = (zero, never);
        for &size in sizes {
            let product = emit.intrinsic("smul.with.overflow", &[size.get_type()], &[bytes, size]);
            (signs, overflows) = (emit.binary(Opcode::Or, signs, size), emit.binary(Opcode::Or, overflows, product[1]));
            bytes = product[0];
        }
        self.check(op, self.emit.compare(IntPredicate::SGE, signs, zero), "the shape has a negative size");
        self.check(op, self.emit.compare(IntPredicate::EQ, overflows, never), "the shape has too many elements");
        bytes
    }

    /// Gets the buffer that `op` gives from a function of the runtime, which takes a new site and then `arguments`.
    fn allocation_site(
        &mut self,
        op: Op,
        sizes: &[Register<'c>],
        function: &str,
        arguments: &[Register<'c>],
    ) -> Registers<'c> {
        let site = self.emit.index(self.platform.output.allocation_site() as i64);
        let mut registers = self.call_runtime(function, &[&[site], arguments].concat(), Some(self.emit.address_type()));
        self.check(op, self.emit.is_not_null(registers[0]), "out of memory");
        let shape = self.body.ty(self.body.result(op)).shape();
        registers.extend(shape.iter().zip(sizes).filter(|(dim, _)| dim.is_dynamic()).map(|(_, &size)| size));
        registers
    }

    pub(super) fn contract(&mut self, contract: Contract) -> Result<()> {
        let body = self.body;
        let axes = match Axes::of(body, contract)? {
            Axes::Known(table) => {
                let place = self.platform.output.constant(table)?;
                self.absolute(place)
            }
            Axes::Computed(fields) => {
                let fields: Registers = fields.iter().map(|field| self.index(field)).collect();
                self.stack_array(&fields, WORD_BYTES)
            }
        };
        let kernel = format!("contract_{}", body.ty(contract.output(body)).element());
        let [lhs, rhs, output] =
            [contract.lhs(body), contract.rhs(body), contract.output(body)].map(|buffer| self.get(buffer));
        let thread = self.platform.thread.unwrap_or_else(|| self.emit.index(ALL_THREADS as i64));
        let rank = self.emit.index(contract.sizes(body).len() as i64);
        self.call_runtime(&kernel, &[thread, lhs, rhs, output, axes, rank], None);
        self.platform.output.program.frame.requirements.contractions = true;
        Ok(())
    }
}
