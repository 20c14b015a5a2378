//! Translates a function of Terrace's IR to LLVM's, in one walk.
//!
//! Arithmetic, control flow and accesses are the same everywhere. A [`Platform`] translates its own ops: those of `abi`
//! on a CPU, and storage and assertions in a kernel.

mod arithmetic;
mod buffers;
mod control;

use inkwell::values::InstructionOpcode as Opcode;
use rustc_hash::FxHashMap;
use terrace_core::{Affine, Attribute, Block, Body, Diagnostic, Dim, Element, Op, Result, Traits, Type, Value};
use terrace_dialects::graph::Function;

use crate::emit::{Emitter, Register, RegisterType, Registers};

/// What differs between a CPU and a GPU.
pub(crate) trait Platform<'c>: Sized {
    /// Translates an op that not every platform has, or that each has in its own way.
    fn op(translator: &mut Translator<'_, 'c, Self>, op: Op) -> Result<()>;

    /// The address of a function of floats in a maths library.
    fn library(translator: &mut Translator<'_, 'c, Self>, function: Function, element: Element)
    -> Option<Register<'c>>;

    /// Whether there is an instruction for a rounding, a fused multiply-add, or IEEE's minimum and maximum.
    fn has_instruction(&self, function: Function) -> bool;

    /// What the address of a load or store of this type is a multiple of.
    fn alignment(ty: Type) -> usize;
}

/// Translates into one LLVM function.
pub(crate) struct Translator<'a, 'c, P> {
    pub(crate) body: &'a Body,
    pub(crate) emit: Emitter<'a, 'c>,
    pub(crate) platform: P,
    /// One for a scalar or vector that is no constant. For a buffer, its address and then its dynamic sizes.
    registers: FxHashMap<Value, Registers<'c>>,
}

impl<'a, 'c, P: Platform<'c>> Translator<'a, 'c, P> {
    pub(crate) fn new(body: &'a Body, emit: Emitter<'a, 'c>, platform: P) -> Self {
        Self { body, emit, platform, registers: FxHashMap::default() }
    }

    /// Translates a block where the cursor is, and returns what it yields.
    pub(crate) fn region(&mut self, block: Block, arguments: &[Register<'c>]) -> Result<Registers<'c>> {
        let body = self.body;
        self.bind(body.arguments(block), arguments);
        body.ops(block).filter(|&op| !body.has(op, Traits::TERMINATOR)).try_for_each(|op| self.op(op))?;
        Ok(self.flatten(body.yielded(block)))
    }

    fn op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        if let Some(ty) = body.results(op).iter().map(|&result| body.ty(result)).find(|&ty| !is_supported(ty)) {
            return Err(self.unsupported(op).with_note(format!("the LLVM backend has no register for {ty}")));
        }
        if body.has(op, Traits::CONSTANT) {
            return Ok(());
        }
        match body.info(op).dialect() {
            "arith" | "math" | "vector" => self.arithmetic_op(op),
            "buffer" => self.buffer_op(op),
            "scan" => self.control_op(op),
            _ => P::op(self, op),
        }
    }

    pub(crate) fn unsupported(&self, op: Op) -> Diagnostic {
        self.body.error(op, format!("cannot lower `{}`", self.body.name(op)))
    }

    /// The register that holds a scalar, a vector, or the address of a buffer.
    pub(crate) fn get(&self, value: Value) -> Register<'c> {
        match self.body.constant_value(value) {
            Some(Attribute::Scalar(scalar)) => self.emit.constant(self.body.ty(value), |_| *scalar),
            Some(Attribute::Dense(lanes)) => self.emit.constant(self.body.ty(value), |lane| lanes.get(lane)),
            _ => self.registers[&value][0],
        }
    }

    /// The register that holds an index expression.
    pub(crate) fn index(&self, expression: &Affine) -> Register<'c> {
        let emit = &self.emit;
        let term = |&(value, factor): &(Value, i64)| match factor {
            1 => self.get(value),
            _ => emit.binary(Opcode::Mul, self.get(value), emit.index(factor)),
        };
        let constant =
            Some(expression.constant()).filter(|&constant| constant != 0).map(|constant| emit.index(constant));
        let terms = expression.terms().iter().map(term).chain(constant);
        terms.reduce(|sum, term| emit.binary(Opcode::Add, sum, term)).unwrap_or_else(|| emit.index(0))
    }

    /// The registers of some values, one after the other.
    pub(crate) fn flatten(&self, values: &[Value]) -> Registers<'c> {
        let of = |value: &Value| self.registers.get(value).cloned().unwrap_or_else(|| [self.get(*value)][..].into());
        values.iter().flat_map(of).collect()
    }

    /// The types of the registers that [`Self::flatten`] gives.
    pub(crate) fn flat_types(&self, values: &[Value]) -> Vec<RegisterType<'c>> {
        let types = |&value: &Value| {
            let ty = self.body.ty(value);
            let first = if ty.is_memref() { self.emit.address_type() } else { self.emit.ty(ty) };
            [first].into_iter().chain(std::iter::repeat_n(self.emit.ty(Element::Index), dynamic_sizes(ty.shape())))
        };
        values.iter().flat_map(types).collect()
    }

    /// The inverse of [`Self::flatten`].
    pub(crate) fn bind(&mut self, values: &[Value], registers: &[Register<'c>]) {
        let mut registers = registers.iter().copied();
        for &value in values {
            let count = 1 + dynamic_sizes(self.body.ty(value).shape());
            self.registers.insert(value, registers.by_ref().take(count).collect());
        }
    }

    /// Gives the results of an op their registers.
    pub(crate) fn define(&mut self, op: Op, registers: &[Register<'c>]) {
        self.bind(self.body.results(op), registers);
    }
}

/// Whether registers can hold a value of this type.
pub(crate) fn is_supported(ty: Type) -> bool {
    if ty.is_memref() { ty.is_contiguous() } else { (ty.is_scalar() || ty.is_vector()) && !ty.element().is_half() }
}

pub(crate) fn dynamic_sizes(shape: &[Dim]) -> usize {
    shape.iter().filter(|size| size.is_dynamic()).count()
}
