//! Converts `stablehlo`, `chlo`, `sdy` and `check` ops to `graph` and `scan`, after `flatten-tuples`.
//!
//! Each op has a rule, which builds what the op computes and leaves out every step that would change nothing. The
//! types of what it built must be those that the op declared, and that is how wrong sizes are found. Loops keep their
//! state in tensors of rank 0, as they were given.
//!
//! ```text
//! %zero = stablehlo.constant dense<0.0> : tensor<f32>
//! %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : ...
//! ```
//! becomes
//! ```text
//! %zero = graph.constant 0.0 : f32
//! %sum = graph.reduce %x from %zero over [1] : tensor<2x3xf32> -> tensor<2xf32> combine graph.add
//! ```

use terrace_core::pass::{Options, Pass};
use terrace_core::{
    Body, Builder, Conversion, Module, Op, OpState, Refusals, Result, Rewritten, Traits, Value, bail, ensure,
};
use terrace_dialects::build::tensors::cast;
use terrace_dialects::func;

use super::{callees, processes, random, unused};
use crate::ops::{self as hlo, DIALECTS, sdy};

/// The pass `convert-stablehlo-to-graph`.
pub static CONVERT_STABLEHLO_TO_GRAPH: Pass =
    Pass::on_module("convert-stablehlo-to-graph", "Converts StableHLO to the graph and scan dialects", run);

/// An interface: builds an op's results from `graph` and `scan` ops. Its operands have been converted already.
#[derive(Clone, Copy)]
pub(super) struct Rule(pub(super) fn(Op, &mut Builder) -> Result<Vec<Value>>);

/// Defines `register`, which attaches these rules. Each takes a typed op and returns [`Results`].
macro_rules! rules {
    ($($op:ty => $rule:expr,)*) => {
        pub(super) fn register(context: &mut terrace_core::Context) {
            $(context.attach(
                <$op as terrace_core::OpType>::info(),
                super::convert::Rule(|op, b| {
                    let rule: fn($op, &mut terrace_core::Builder) -> terrace_core::Result<_> = $rule;
                    rule(terrace_core::OpType::wrap(op), b).map(super::convert::Results::into_values)
                }),
            );)*
        }
    };
}

pub(super) use rules;

/// What a rule may return.
pub(super) trait Results {
    fn into_values(self) -> Vec<Value>;
}

impl Results for Value {
    fn into_values(self) -> Vec<Value> {
        vec![self]
    }
}

impl Results for Vec<Value> {
    fn into_values(self) -> Vec<Value> {
        self
    }
}

fn run(module: &mut Module, _: &Options) -> Result<()> {
    module.bodies_mut().retain(|body| !body.is::<sdy::Mesh>(body.root()));
    let is_affected = |body: &Body| body.walk().into_iter().any(|op| DIALECTS.contains(&body.info(op).dialect()));
    let affected =
        Vec::from_iter((0..module.bodies().len()).filter(|&position| is_affected(&module.bodies()[position])));
    if affected.is_empty() {
        return Ok(());
    }
    random::add_state(module)?;
    for &position in &affected {
        callees::copy_into(module, position)?;
    }
    let (is_distributed, mut refusals) = (processes::is_distributed(module), Refusals::default());
    let mut conversion = Conversion::new(is_foreign);
    conversion.otherwise(|op, b| {
        ensure!(!(is_distributed && processes::is_collective(b, op)), "{}", processes::ALONE);
        let can_wait = unused::can_wait(b, op);
        match lower(op, b) {
            Err(reason) if can_wait => Ok(unused::postpone(op, b, &reason)),
            outcome => outcome,
        }
    });
    for position in affected {
        let body = &mut module.bodies_mut()[position];
        conversion.apply_partly(body, &mut refusals);
        erase_unused_constants(body);
        if let Some(end) = body.entry().and_then(|entry| body.cast::<hlo::Return>(body.terminator(entry))) {
            body.mutate(end.op(), func::Return::state(&end.values(body)));
        }
    }
    unused::settle(module, &mut refusals)?;
    refusals.finish()
}

/// Whether an op must be lowered. A terminator goes with the op that holds it.
pub(super) fn is_foreign(body: &Body, op: Op) -> bool {
    DIALECTS.contains(&body.info(op).dialect()) && !body.has(op, Traits::TERMINATOR)
}

/// Replaces an op by what its rule builds.
pub(super) fn lower(op: Op, b: &mut Builder) -> Result<Rewritten> {
    let Some(Rule(rule)) = b.interface(op) else { bail!("it is not supported") };
    let (built, declared) = (rule(op, b)?, b.types(b.results(op)));
    ensure!(built.len() == declared.len(), "it has {} results, not {}", built.len(), declared.len());
    let results = built.into_iter().zip(declared).map(|(value, declared)| {
        let ty = b.ty(value);
        let fits = ty.try_element() == declared.try_element() && ty.shape_may_equal(declared);
        ensure!(fits, "its result is {ty}, not {declared}");
        cast(b, value, declared.shape())
    });
    let results = results.collect::<Result<Vec<_>>>()?;
    Ok(b.replace(op, results))
}

/// What the rule of another op builds, given that op's contents.
pub(super) fn by_rule_of(b: &mut Builder, state: OpState) -> Result<Vec<Value>> {
    let op = b.try_create(state)?;
    let Some(Rule(rule)) = b.interface(op) else { bail!("`{}` is not supported", b.name(op)) };
    let results = rule(op, b);
    b.erase(op);
    results
}

/// Erases the constants that the rules only read, such as shapes and initial values.
fn erase_unused_constants(body: &mut Body) {
    for op in body.entry().map(|entry| body.op_list(entry)).unwrap_or_default() {
        if body.has(op, Traits::CONSTANT) && body.is_dead(op) {
            body.erase(op);
        }
    }
}
