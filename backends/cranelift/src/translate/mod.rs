//! Translates a function of Terrace's IR to CLIF, in one walk.
//!
//! Control flow is structured, so the states of loops and the results of branches become block parameters directly.

mod arithmetic;
mod buffers;
mod control;
mod convention;
mod pressure;

use cranelift_codegen::ir::{self, types::I64};
use rustc_hash::FxHashMap;
use terrace_core::{Affine, Attribute, Block, Body, Diagnostic, Element, Module, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer;
use terrace_native::{Binding, Function, Lowered, Program, ProgramBuilder, Slot};

use self::buffers::Buffer;
use crate::Host;
use crate::emit::{self, Base, Emitter, Layout, Values};
use crate::spill::spill_long_lived;

/// Translates the function `entry`. It comes last among the functions, after any shields and the tasks of its parallel
/// loops.
pub(crate) fn translate(
    host: &Host,
    has_device: bool,
    module: &Module,
    entry: &str,
) -> Result<(Program, Vec<ir::Function>)> {
    let Lowered { mut builder, tasks, entry: main } = terrace_native::lower(module, entry, has_device)?;
    let mut input = Input { host, shields: FxHashMap::default(), tasks: Vec::new() };
    let mut functions = Vec::new();
    for Function { body, .. } in tasks.iter().chain([&main]) {
        for element in body.walk().into_iter().filter_map(|op| arithmetic::rare_call(body, op)) {
            input.shields.entry(element).or_insert_with(|| {
                functions.push(emit::shield(host, Layout { element, lanes: 1 }.register()));
                builder.slot(Binding::Function(functions.len() - 1))
            });
        }
    }

    for task in &tasks {
        let (mut function, arena_bytes) = translate_function(&input, &mut builder, task, TASK_ARENA)?;
        let requirements = &mut builder.program.frame.requirements;
        requirements.worker_bytes = requirements.worker_bytes.max(arena_bytes);
        let number = functions.iter().position(|known| known.stencil == function.stencil).unwrap_or_else(|| {
            function.name = ir::UserFuncName::testcase(format!("task{}", functions.len()));
            functions.push(function);
            functions.len() - 1
        });
        input.tasks.push(builder.slot(Binding::Function(number)));
    }

    let (mut function, arena_bytes) = translate_function(&input, &mut builder, &main, ENTRY_ARENA)?;
    builder.program.frame.requirements.arena_bytes = arena_bytes;
    function.name = ir::UserFuncName::testcase(entry);
    functions.push(function);
    Ok((builder.program, functions))
}

/// Which parameter of the entry, and of a task, is its arena.
const ENTRY_ARENA: usize = 0;
const TASK_ARENA: usize = 1;

/// Also returns how much of its arena the function needs, once values have been spilled there.
fn translate_function(
    input: &Input,
    output: &mut ProgramBuilder,
    Function { body, arena_bytes }: &Function,
    arena_parameter: usize,
) -> Result<(ir::Function, usize)> {
    let block = body.entry().expect("the function has a body");
    let mut function = ir::Function::new();
    let (emit, parameters) = Emitter::new(input.host, output, &mut function, body.arguments(block).len());
    let mut translator = Translator {
        input,
        body,
        emit,
        registers: FxHashMap::default(),
        buffers: FxHashMap::default(),
        deferred: Vec::new(),
    };
    translator.bind(body.arguments(block), &parameters);
    translator.ops(block)?;
    let arena_bytes = spill_long_lived(translator.emit.finish(), parameters[arena_parameter], *arena_bytes);
    Ok((function, arena_bytes))
}

/// What all functions of a program share.
struct Input<'a> {
    host: &'a Host,
    /// The slot that holds the shield for rare calls on each type.
    shields: FxHashMap<Element, Slot>,
    /// The slot that holds each task so far.
    tasks: Vec<Slot>,
}

/// Translates into one CLIF function: the entry function, or a task.
struct Translator<'a> {
    input: &'a Input<'a>,
    body: &'a Body,
    emit: Emitter<'a>,
    /// The scalars and vectors, apart from constants.
    registers: FxHashMap<Value, ir::Value>,
    buffers: FxHashMap<Value, Buffer>,
    /// The loads that have been put off, since the last op with an effect. Some may have been made since.
    deferred: Vec<buffer::Load>,
}

impl Translator<'_> {
    /// Translates all of a block but its terminator.
    fn ops(&mut self, block: Block) -> Result<()> {
        let body = self.body;
        for op in body.ops(block) {
            if !body.info(op).traits.intersects(Traits::PURE | Traits::READS) {
                self.make_deferred_loads();
            }
            if !body.has(op, Traits::TERMINATOR) {
                self.op(op)?;
            }
        }
        Ok(())
    }

    fn op(&mut self, op: Op) -> Result<()> {
        let body = self.body;
        let mut types = body.results(op).iter().map(|&result| body.ty(result));
        if let Some(ty) = types.find(|&ty| Layout::of(ty).is_none() && !is_plain_buffer(ty)) {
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

    fn unsupported(&self, op: Op) -> Diagnostic {
        self.body.error(op, format!("cannot lower `{}`", self.body.name(op)))
    }

    /// How a scalar or vector lies in its register.
    fn layout(&self, value: Value) -> Layout {
        Layout::of(self.body.ty(value)).expect("the type was checked where the value is defined")
    }

    /// The register that holds a scalar or vector.
    fn get(&mut self, value: Value) -> ir::Value {
        match self.body.constant_value(value) {
            Some(Attribute::Scalar(scalar)) => self.emit.constant(self.layout(value), |_| *scalar),
            Some(Attribute::Dense(lanes)) => self.emit.constant(self.layout(value), |lane| lanes.get(lane)),
            _ => self.registers.get(&value).copied().unwrap_or_else(|| self.load(value)),
        }
    }

    /// The register that holds an index expression.
    fn index(&mut self, expression: &Affine) -> ir::Value {
        match self.split(expression, 1) {
            (Some(variable), constant) => self.emit.displaced(variable, constant),
            (None, constant) => self.emit.integer(I64, constant),
        }
    }

    /// The variable and the constant part of `expression * scale`.
    fn split(&mut self, expression: &Affine, scale: i64) -> (Option<ir::Value>, i64) {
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

    fn term(&mut self, value: Value, factor: i64) -> ir::Value {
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

    /// The types of the registers that [`Self::flatten`] gives.
    fn flat_types(&self, values: &[Value]) -> Vec<ir::Type> {
        let types = |&value: &Value| match Layout::of(self.body.ty(value)) {
            Some(layout) => std::iter::repeat_n(layout.register(), 1),
            None => std::iter::repeat_n(I64, 1 + dynamic_sizes(self.body.ty(value).shape())),
        };
        values.iter().flat_map(types).collect()
    }

    /// The inverse of [`Self::flatten`].
    fn bind(&mut self, values: &[Value], registers: &[ir::Value]) {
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
