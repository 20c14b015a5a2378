//! What compiled code asks of the program that runs it.
//!
//! Programs hold `host.call` and `host.apply`. The other ops are the compiler's.

use std::sync::Arc;

use terrace_core::op::constraint::{BOOL, TENSOR};
use terrace_core::op::{Constraint, Symbol};
use terrace_core::text::{Quoted, Separated, SymbolName};
use terrace_core::{
    Behavior, Body, Buffer, Context, Datum, Machine, Module, Op, Result, Scalar, Tensor, Type, bail, ensure, ops,
};

use crate::graph::one;
use crate::pairs;
use crate::scan::Yield;

const ARRAY: Constraint =
    Constraint::new("a tensor or a contiguous memref", |ty| ty.is_tensor() || ty.is_memref() && ty.is_contiguous());

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("host", "Calls from compiled code to the program that runs it");
    context.add_ops(OPS);
}

ops! {
    /// Calls a function that the host has registered. It is an effect: no pass drops, repeats or reorders it. The
    /// function decides the dynamic sizes of the results.
    Call("host.call") {
        operands { arguments: many(TENSOR) }
        attributes { function: Arc<str> }
        results { results: many(TENSOR) }
        syntax "$function($arguments)$attrs : $signature"
    }

    /// As `host.call`, for a function whose results depend on its arguments alone. Equal calls may be merged, and one
    /// whose results are not needed may be dropped.
    Apply("host.apply") {
        operands { arguments: many(TENSOR) }
        attributes { function: Arc<str> }
        results { results: many(TENSOR) }
        traits { PURE, MAY_FAIL }
        syntax "$function($arguments)$attrs : $signature"
    }

    /// A function on tensors that is interpreted and not compiled. It ends in `scan.yield`.
    Func("host.func") {
        attributes { sym_name: Arc<str> }
        regions { region: one }
        traits { SYMBOL, SEALED }
        syntax "@$sym_name$bindings$attributes $region"
    }

    /// Has the interpreter run a `host.func`. Where its operands are buffers so are its results, which last until it
    /// runs again.
    Invoke("host.invoke") {
        operands { arguments: many(ARRAY) }
        attributes { callee: Symbol }
        results { results: many(ARRAY) }
        syntax "$callee($arguments)$attrs : $signature"
    }

    /// False once the call has been cancelled.
    MayContinue("host.may_continue") {
        results { result: one(BOOL) }
        traits { READS }
        syntax "$attrs : $type(result)"
    }

    /// Tells the profiler that the kernel with this number starts, or that it `ends`.
    Probe("host.probe") {
        attributes { kernel: usize, ends: bool }
        syntax "$kernel$( ends$ends)?$attrs"
    }
}

/// Whether a tensor has the elements and the static sizes of a type.
pub(crate) fn fits(ty: Type, tensor: &Tensor) -> bool {
    ty.element() == tensor.element()
        && ty.rank() == tensor.shape().len()
        && ty.shape().iter().zip(tensor.shape()).all(|(size, &actual)| size.may_equal(actual.into()))
}

/// Checks what foreign code has returned against the types that the program relies on.
pub fn check_results(declared: &[Type], results: &[Tensor]) -> Result<()> {
    if declared.len() == results.len() && declared.iter().zip(results).all(|(&ty, result)| fits(ty, result)) {
        return Ok(());
    }
    let declared: Vec<_> = declared.iter().map(|ty| ty.to_tensor()).collect();
    let actual: Vec<_> = results.iter().map(Tensor::ty).collect();
    bail!("the results must be ({}), but are ({})", Separated(&declared), Separated(&actual))
}

fn call_host(op: Op, function: &str, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
    let [argument_types, result_types] = pairs::host_types(body, op)?;
    let arguments = (body.operands(op).iter().zip(argument_types))
        .map(|(&argument, ty)| pairs::from_pairs(machine.get(argument).tensor().expanded()?, ty));
    let results = machine.call_host(function, &arguments.collect::<Result<Vec<_>>>()?)?;
    check_results(&result_types, &results).map_err(|error| {
        error.with_note(format!("they come from the host function {}", Quoted(function.as_bytes())))
    })?;
    let deliver = |(result, &value): (Tensor, _)| match body.ty(value).is_complex() {
        true => Ok(result.into()),
        false => pairs::to_pairs(result).map(Datum::from),
    };
    results.into_iter().zip(body.results(op)).map(deliver).collect()
}

impl Behavior for Call {
    fn verify(self, body: &Body) -> Result<()> {
        pairs::host_types(body, self.op()).map(drop)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        call_host(self.op(), &self.function(body), body, machine)
    }
}

impl Behavior for Apply {
    fn verify(self, body: &Body) -> Result<()> {
        pairs::host_types(body, self.op()).map(drop)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        call_host(self.op(), &self.function(body), body, machine)
    }
}

impl Func {
    /// Checks that the function of this name takes and gives tensors like `arguments` and `results`.
    pub(crate) fn verify_call(module: &Module, name: &str, arguments: &[Type], results: &[Type]) -> Result<()> {
        let Some((body, block)) = module.lookup(name).and_then(|body| {
            let function = body.cast::<Self>(body.root())?;
            Some((body, function.region(body)))
        }) else {
            bail!("there is no `host.func` {}", SymbolName(name));
        };
        let tensors = |types: &[Type]| types.iter().map(|ty| ty.to_tensor()).collect::<Vec<_>>();
        let declared = Type::function(body.types(body.arguments(block)), body.types(body.yielded(block)));
        let used = Type::function(tensors(arguments), tensors(results));
        ensure!(declared == used, "{} is called as {used}, but its type is {declared}", SymbolName(name));
        Ok(())
    }
}

impl Behavior for Func {
    fn verify(self, body: &Body) -> Result<()> {
        let ends = body.last(self.region(body)).is_some_and(|last| body.is::<Yield>(last));
        ensure!(ends, "a `host.func` ends in `scan.yield`");
        Ok(())
    }
}

/// The contents of a buffer, as a tensor. Anything else stays as it is.
pub(crate) fn contents(datum: &Datum) -> Result<Datum> {
    Ok(if let Datum::Buffer(buffer) = datum { buffer.to_tensor()?.into() } else { datum.clone() })
}

impl Behavior for Invoke {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let (arguments, results) = (body.types(&self.arguments(body)), body.types(&self.results(body)));
        Func::verify_call(module, &self.callee(body), &arguments, &results)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let arguments = self.arguments(body).into_iter().map(|argument| contents(machine.get(argument)));
        let results = machine.call(&self.callee(body), arguments.collect::<Result<_>>()?)?;
        let deliver = |(datum, value): (Datum, _)| match body.ty(value).is_memref() {
            true => Buffer::from_tensor(datum.tensor()).map(Datum::from),
            false => Ok(datum),
        };
        results.into_iter().zip(self.results(body)).map(deliver).collect()
    }
}

impl Behavior for MayContinue {
    /// The interpreter looks out for a cancellation itself.
    fn evaluate(self, _: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Scalar::from(true))
    }
}

impl Behavior for Probe {
    fn evaluate(self, _: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        Ok(Vec::new())
    }
}
