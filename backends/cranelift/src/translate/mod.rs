//! Translates a function of Terrace's IR for an emitter, in one walk.
//!
//! Control flow is structured, so the states of loops and the results of branches become block parameters directly.

mod arithmetic;
mod buffers;
mod control;
mod convention;
mod pressure;
mod spill;

pub(crate) use arithmetic::rarely_called;
use rustc_hash::FxHashMap;
use terrace_core::{Affine, Attribute, Block, Body, Diagnostic, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer;
use terrace_native::{Function, ProgramBuilder, Slot};

use self::buffers::{Base, Buffer};
use self::spill::Spills;
use crate::Host;
use crate::emit::{self, Emit, Layout, Values};
use crate::program::Generator;

/// What all functions of a program share.
pub(crate) struct Input<'a> {
    pub(crate) host: &'a Host,
    /// The slot that holds each task so far.
    pub(crate) tasks: Vec<Slot>,
}

impl Input<'_> {
    /// Also returns how much of its arena the function needs, once values have been spilled there.
    pub(crate) fn translate<G: Generator>(
        &self,
        generator: &mut G,
        output: &mut ProgramBuilder,
        Function { body, arena_bytes }: &Function,
        arena_parameter: usize,
    ) -> Result<(G::Function, usize)> {
        let block = body.entry().expect("the function has a body");
        generator.function(body.arguments(block).len(), |emit, parameters| {
            let mut translator = Translator {
                input: self,
                output,
                body,
                emit,
                registers: FxHashMap::default(),
                buffers: FxHashMap::default(),
                deferred: Vec::new(),
                spills: Spills::choose(body, block, parameters[arena_parameter], *arena_bytes),
                failure: None,
            };
            translator.bind(body.arguments(block), parameters);
            translator.ops(block, None)?;
            translator.finish();
            Ok(translator.spills.used_bytes)
        })
    }
}

/// Translates one function: the entry, or a task.
struct Translator<'a> {
    input: &'a Input<'a>,
    output: &'a mut ProgramBuilder,
    body: &'a Body,
    emit: &'a mut dyn Emit,
    /// The scalars and vectors, apart from constants.
    registers: FxHashMap<Value, emit::Value>,
    buffers: FxHashMap<Value, Buffer>,
    /// The loads that have been put off, since the last op with an effect. Some may have been made since.
    deferred: Vec<buffer::Load>,
    spills: Spills,
    /// The block that returns its parameter, which all failures share.
    failure: Option<emit::Block>,
}

impl Translator<'_> {
    /// Translates all of a block but its terminator. `owner` is the op around it, unless that is the function.
    fn ops(&mut self, block: Block, owner: Option<Op>) -> Result<()> {
        let (body, has_spills) = (self.body, self.spills.reach_into(owner));
        if has_spills {
            self.spill(body.arguments(block));
        }
        for op in body.ops(block) {
            if !body.info(op).traits.intersects(Traits::PURE | Traits::READS) {
                self.make_deferred_loads();
            }
            if has_spills {
                self.reload_for(op);
            }
            if !body.has(op, Traits::TERMINATOR) {
                self.op(op)?;
            }
            if has_spills {
                self.spill(body.results(op));
            }
        }
        Ok(())
    }

    fn op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        let mut types = body.results(op).iter().map(|&result| body.ty(result));
        if let Some(ty) = types.find(|&ty| !self.has_register(ty) && !is_plain_buffer(ty)) {
            return Err(self.unsupported(op).with_note(format!("the Cranelift backend has no register for {ty}")));
        }
        if body.has(op, Traits::CONSTANT) {
            return Ok(());
        }
        match body.info(op).dialect() {
            "arith" | "math" | "vector" => self.arithmetic_op(op),
            "buffer" => self.buffer_op(op),
            "scan" => self.control_op(op),
            "abi" => self.abi_op(op),
            _ => Err(self.unsupported(op)),
        }
    }

    fn has_register(&self, ty: Type) -> bool {
        Layout::of(ty).is_some_and(|layout| layout.bytes() <= self.input.host.vector_bytes())
    }

    fn unsupported(&self, op: Op) -> Diagnostic {
        self.body.error(op, format!("cannot lower `{}`", self.body.name(op)))
    }

    /// How a scalar or vector lies in its register.
    fn layout(&self, value: Value) -> Layout {
        Layout::of(self.body.ty(value)).expect("the type was checked where the value is defined")
    }

    /// The register that holds a scalar or vector.
    fn get(&mut self, value: Value) -> emit::Value {
        match self.body.constant_value(value) {
            Some(Attribute::Scalar(scalar)) => self.emit.splat(self.layout(value), scalar.bits()),
            Some(Attribute::Dense(lanes)) => self.emit.constant(self.layout(value), &|lane| lanes.get(lane).bits()),
            _ => self.registers.get(&value).copied().unwrap_or_else(|| self.load(value)),
        }
    }

    /// The register that holds an index expression.
    fn index(&mut self, expression: &Affine) -> emit::Value {
        match self.split(expression, 1) {
            (Some(variable), constant) => self.emit.displaced(variable, constant),
            (None, constant) => self.integer(constant),
        }
    }

    fn integer(&mut self, constant: i64) -> emit::Value {
        self.emit.splat(Layout::INDEX, constant as u64)
    }

    /// The variable and the constant part of `expression * scale`.
    fn split(&mut self, expression: &Affine, scale: i64) -> (Option<emit::Value>, i64) {
        let expression = self.fold(expression);
        let variable = match *expression.terms() {
            [(value, factor)] => Some(self.term(value, factor.wrapping_mul(scale))),
            ref terms => {
                let products: Values = terms.iter().map(|&(value, factor)| self.term(value, factor)).collect();
                let sum = products.into_iter().reduce(|sum, product| self.emit.sum(sum, product));
                sum.map(|sum| self.emit.scaled(sum, scale))
            }
        };
        (variable, expression.constant().wrapping_mul(scale))
    }

    fn term(&mut self, value: Value, factor: i64) -> emit::Value {
        let value = self.get(value);
        self.emit.scaled(value, factor)
    }

    /// An expression without the terms that are constants.
    fn fold(&self, expression: &Affine) -> Affine {
        expression.substitute(|value| self.body.splat_value(value).map_or(value.into(), |known| known.to_i64().into()))
    }

    /// The registers in which values go to another block. A buffer takes its address and its dynamic sizes.
    fn flatten(&mut self, values: &[Value]) -> Values {
        let mut registers = Values::new();
        for &value in values {
            if self.body.ty(value).is_memref() {
                registers.push(self.pointer(value));
                registers.extend_from_slice(&self.buffers[&value].sizes);
            } else {
                registers.push(self.get(value));
            }
        }
        registers
    }

    /// The layouts of the registers that [`Self::flatten`] gives.
    fn flat_layouts(&self, values: &[Value]) -> Vec<Layout> {
        let layouts = |&value: &Value| match Layout::of(self.body.ty(value)) {
            Some(layout) => std::iter::repeat_n(layout, 1),
            None => std::iter::repeat_n(Layout::INDEX, 1 + dynamic_sizes(self.body.ty(value).shape())),
        };
        values.iter().flat_map(layouts).collect()
    }

    /// The inverse of [`Self::flatten`].
    fn bind(&mut self, values: &[Value], registers: &[emit::Value]) {
        let mut registers = registers.iter().copied();
        for &value in values {
            let (ty, first) = (self.body.ty(value), registers.next().expect("each value has a register"));
            if ty.is_memref() {
                let sizes = registers.by_ref().take(dynamic_sizes(ty.shape())).collect();
                self.buffers.insert(value, Buffer { base: Base::Register(first), displacement: 0, sizes });
            } else {
                self.registers.insert(value, first);
            }
        }
    }
}

fn is_plain_buffer(ty: Type) -> bool {
    ty.is_memref() && ty.is_contiguous()
}

fn dynamic_sizes(shape: &[terrace_core::Dim]) -> usize {
    shape.iter().filter(|size| size.is_dynamic()).count()
}
