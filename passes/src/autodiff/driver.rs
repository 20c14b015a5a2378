//! Replaces each request for a derivative by the ops that compute it.
//!
//! ```text
//! %y, %g = autodiff.reverse @sine(%x) wrt [0]   =>   %y = graph.sin %x
//!                                                    %g = graph.cos %x
//! ```
//!
//! The function is copied to the request, with its calls inlined and its own requests answered, which is how higher
//! orders compose. Its active ops are expanded until all have rules, and then swept. The result is ordinary IR.

use rustc_hash::FxHashMap;
use terrace_core::text::SymbolName;
use terrace_core::{Block, Body, Builder, Context, Module, Op, OpType, Result, Value, bail, ensure};
use terrace_dialects::autodiff::{Custom, Forward, Reverse, StopGradient, is_differentiable};
use terrace_dialects::func::Call;
use terrace_dialects::graph::Predicate;
use terrace_dialects::graph::float_like;
use terrace_dialects::index;
use terrace_dialects::scan::{Assert, Yield};
use terrace_dialects::shape::{self, pick};

use super::activity::{active_values, ops_within};
use super::{Derivative, Derivatives, Mode, checkpoint};
use crate::rounding::settle_regions;
use crate::{Options, Pass, PassOption};

/// How deeply calls and requests may nest. A guard on the stack.
const MAX_DEPTH: usize = 100;
/// The most ops in a function that is to be differentiated. Each order of derivative has a few times those of the last.
/// A guard on memory.
const MAX_OPS: usize = 250_000;

/// The pass `differentiate`. In a frontend's pipeline it marks where derivatives are taken.
pub static DIFFERENTIATE: Pass =
    Pass::on_module("differentiate", "Replaces requests for derivatives by the ops that compute them", run)
        .with_options(&[PassOption::flag(
            "fma",
            false,
            "Whether to do the work of `form-fma` on the ops that it copies",
        )]);

pub(super) fn register(context: &mut Context) {
    context.attach(StopGradient::info(), Derivative::ZERO);
    context.attach(
        Custom::info(),
        Derivative::new(|op, b, d| custom(op, b, d, Mode::Forward), |op, b, d| custom(op, b, d, Mode::Reverse)),
    );
}

fn run(module: &mut Module, options: &Options) -> Result<()> {
    let is_ours = |body: &Body, op: Op| body.info(op).dialect() == "autodiff";
    let is_affected = |body: &Body| body.walk().into_iter().any(|op| is_ours(body, op));
    if !module.bodies().iter().any(is_affected) {
        return Ok(());
    }
    module.bodies().iter().try_for_each(crate::complex::refuse_complex)?;
    let canonicalizations = module.context().canonicalizations();
    let mut functions = FxHashMap::default();
    for mut body in module.bodies().iter().filter(|body| body.entry().is_some()).cloned() {
        crate::scalar::convert_arith_to_graph(&mut body);
        canonicalizations.apply(&mut body)?;
        functions.insert(body.symbol().unwrap_or_default().to_owned(), body);
    }
    for body in module.bodies_mut().iter_mut().filter(|body| is_affected(body)) {
        for op in body.walk().into_iter().filter(|&op| is_ours(body, op)).collect::<Vec<_>>() {
            Resolver { functions: &functions, callers: Vec::new(), fma: options.flag("fma") }.resolve(body, op)?;
        }
        for stop in body.find::<StopGradient>() {
            let operand = stop.operand(body);
            Builder::before(body, stop).replace(stop, [operand]);
        }
        for custom in body.find::<Custom>() {
            body.mutate(custom.op(), Call::state(&custom.arguments(body), custom.callee(body)));
        }
        canonicalizations.apply(body)?;
    }
    Ok(())
}

struct Resolver<'a> {
    functions: &'a FxHashMap<String, Body>,
    callers: Vec<String>,
    fma: bool,
}

impl Resolver<'_> {
    /// If an op is a call or a request, replaces it by what it stands for.
    fn resolve(&mut self, body: &mut Body, op: Op) -> Result<()> {
        let (callee, arguments) = if let Some(call) = body.cast::<Call>(op) {
            (call.callee(body), call.arguments(body))
        } else if let Some(request) = body.cast::<Reverse>(op) {
            (request.callee(body), request.arguments(body))
        } else if let Some(request) = body.cast::<Forward>(op) {
            (request.callee(body), request.arguments(body))
        } else {
            return Ok(());
        };
        let block = self.expand(body, op, &callee).map_err(|error| error.at(body.location(op)))?;
        let results = body.inline_block(block, &arguments, op);
        Builder::before(body, op).replace(op, results);
        Ok(())
    }

    /// A block that takes the arguments of a call or request, and yields its results.
    fn expand(&mut self, body: &mut Body, op: Op, callee: &str) -> Result<Block> {
        let Some((function, entry)) =
            self.functions.get(callee).and_then(|function| Some((function, function.entry()?)))
        else {
            bail!("cannot differentiate {}, which has no body", SymbolName(callee));
        };
        if self.callers.iter().any(|caller| caller == callee) || self.callers.len() == MAX_DEPTH {
            bail!("cannot differentiate {}, which is recursive or nested too deeply", SymbolName(callee));
        }
        let block = Builder::before(body, op).region(&function.types(function.arguments(entry)), |b, arguments| {
            let results = b.import_block(function, entry, arguments);
            Yield::build(b, &results);
        });
        self.callers.push(callee.to_owned());
        self.resolve_all(body, block)?;
        self.callers.pop();
        let is_small = ops_within(body, block).len() <= MAX_OPS;
        ensure!(is_small, "cannot differentiate {}, which comes to more than {MAX_OPS} ops", SymbolName(callee));
        if let Some(request) = body.cast::<Reverse>(op) {
            if self.fma {
                // The backward pass computes the steps of loops again, and must get the same bits.
                settle_regions(body, block);
            }
            reverse(body, block, request)?;
        } else if let Some(request) = body.cast::<Forward>(op) {
            forward(body, block, request)?;
        }
        // A user's rules are calls.
        self.callers.push(String::new());
        self.resolve_all(body, block)?;
        self.callers.pop();
        Ok(block)
    }

    fn resolve_all(&mut self, body: &mut Body, block: Block) -> Result<()> {
        ops_within(body, block).into_iter().try_for_each(|op| self.resolve(body, op))
    }
}

/// Expands the active ops of a block until none has an expansion left.
fn prepare(body: &mut Body, block: Block, varied: &[Value], mode: Mode) -> Result<Derivatives> {
    loop {
        let (derivatives, mut changed) = (Derivatives::new(active_values(body, block, varied)?), false);
        // Inner ops go first, since expanding an outer one may copy them.
        let is_active = |op: &Op| body.results(*op).iter().any(|&result| derivatives.is_active(result));
        for op in ops_within(body, block).into_iter().rev().filter(is_active).collect::<Vec<_>>() {
            let Some(derivative) = body.interface::<Derivative>(op) else { continue };
            let expanded = (derivative.expansion)(op, &mut Builder::before(body, op), mode, &derivatives);
            changed |= expanded.map_err(|error| error.at(body.location(op)))?;
        }
        if !changed {
            return Ok(derivatives);
        }
    }
}

fn floats(body: &Body, values: &[Value]) -> Vec<Value> {
    values.iter().copied().filter(|&value| is_differentiable(body.ty(value))).collect()
}

/// Checks a derivative that the user supplies. Its type is right already.
fn assert_same_shape(b: &mut Builder, value: Value, derivative: Value) {
    for (size, its_size) in shape::sizes(b, value).into_iter().zip(shape::sizes(b, derivative)) {
        if size != its_size {
            let agree = index::compare(b, Predicate::Eq, &size, &its_size);
            Assert::build(b, agree, "a derivative differs in shape from its value");
        }
    }
}

/// Makes a block yield the derivatives of `values` too.
fn yield_derivatives(body: &mut Body, block: Block, derivatives: &Derivatives, values: &[Value]) {
    let terminator = body.terminator(block);
    let b = &mut Builder::before(body, terminator);
    let extra: Vec<_> = values.iter().map(|&value| derivatives.get_or_zeros(b, value)).collect();
    let yielded = [b.yielded(block), &extra].concat();
    b.set_operands(terminator, 0, &yielded);
}

fn forward(body: &mut Body, block: Block, request: Forward) -> Result<()> {
    let varied = pick(body.arguments(block), &request.wrt(body));
    let mut derivatives = prepare(body, block, &varied, Mode::Forward)?;
    let given = pick(&request.arguments(body), &request.wrt(body));
    for ((&argument, given), tangent) in varied.iter().zip(given).zip(request.tangents(body)) {
        assert_same_shape(&mut Builder::before(body, request), given, tangent);
        derivatives.set(argument, tangent);
    }
    derivatives.forward_sweep(body, block)?;
    yield_derivatives(body, block, &derivatives, &floats(body, body.yielded(block)));
    Ok(())
}

fn reverse(body: &mut Body, block: Block, request: Reverse) -> Result<()> {
    let varied = pick(body.arguments(block), &request.wrt(body));
    let mut derivatives = prepare(body, block, &varied, Mode::Reverse)?;
    if request.checkpoint(body) {
        checkpoint::outer_scans(body, block, &derivatives);
        derivatives = prepare(body, block, &varied, Mode::Reverse)?;
    }
    let (ops, terminator, seeds) = (body.op_list(block), body.terminator(block), request.seeds(body));
    let b = &mut Builder::before(body, terminator);
    for (position, result) in floats(b, b.yielded(block)).into_iter().enumerate() {
        let seed = seeds.get(position).copied().unwrap_or_else(|| float_like(b, result, 1.0));
        assert_same_shape(b, result, seed);
        derivatives.accumulate(b, result, |_| seed);
    }
    derivatives.reverse_sweep(b, &ops)?;
    yield_derivatives(body, block, &derivatives, &varied);
    Ok(())
}

/// Calls a user's rule.
fn custom(op: Op, b: &mut Builder, derivatives: &mut Derivatives, mode: Mode) -> Result<()> {
    let custom = Custom::wrap(op);
    let (arguments, results) = (custom.arguments(b), custom.results(b));
    let (rule, name, from, to) = match mode {
        Mode::Forward => (custom.forward(b), "forward", floats(b, &arguments), floats(b, &results)),
        Mode::Reverse => (custom.reverse(b), "reverse", floats(b, &results), floats(b, &arguments)),
    };
    let Some(rule) = rule else {
        bail!("cannot differentiate {}: it has no `{name}` rule", SymbolName(&custom.callee(b)))
    };
    let given: Vec<_> = from.into_iter().map(|value| derivatives.get_or_zeros(b, value)).collect();
    let call = Call::build(b, &[arguments, results, given].concat(), rule, &b.types(&to));
    for (value, derivative) in to.into_iter().zip(call.results(b)) {
        assert_same_shape(b, value, derivative);
        derivatives.accumulate(b, value, |_| derivative);
    }
    Ok(())
}
