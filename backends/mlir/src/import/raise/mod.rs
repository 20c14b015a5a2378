//! Raises a function of one point of an iteration space to `graph` ops on whole tensors, which fuse, have derivatives
//! and reach the kernels.
//!
//! ```text
//! (%i, %j, %k, %sum) {                       %product = graph.contract %a, %b over [1] x [0]
//!   %sum + %a[%i, %k] * %b[%k, %j]     =>    graph.add %c, %product
//! } into %c[%i, %j]
//! ```
//!
//! Each scalar is *lifted* to a tensor over just the dimensions that it varies with. What depends on the previous value
//! of a reduced output is that reduction's combiner.

mod lift;
mod reads;
mod reductions;

use lift::Lifter;
use rustc_hash::FxHashSet;
use terrace_core::{Affine, Block, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::graph::Extract;
use terrace_dialects::scan::Assert;
use terrace_dialects::shape::{self, other_dimensions};

use super::build;

/// A structured op.
pub(super) struct Nest {
    pub(super) sizes: Vec<Affine>,
    /// Takes the indices and the previous element of each output, and yields their next ones.
    pub(super) point: Block,
    pub(super) outputs: Vec<Output>,
    /// Each tensor, with one of its dimensions and one of the space, whose sizes are known to be equal.
    pub(super) matching: Vec<(Value, usize, usize)>,
}

pub(super) struct Output {
    pub(super) initial: Value,
    pub(super) index: Vec<Affine>,
}

/// An output that is written at every index of some dimensions.
struct Target {
    initial: Value,
    dimensions: Vec<usize>,
    previous: Value,
    next: Value,
}

/// The results of a nest, unless it needs loops.
pub(super) fn raise(b: &mut Builder, nest: &Nest) -> Option<Result<Vec<Value>>> {
    let rank = nest.sizes.len();
    let targets = (0..nest.outputs.len()).map(|position| target(b, nest, position)).collect::<Option<Vec<_>>>()?;
    let (whole, partial): (Vec<_>, Vec<_>) = targets.iter().partition(|target| target.dimensions.len() == rank);
    let reduced = partial.first().map(|first| other_dimensions(&first.dimensions, rank)).unwrap_or_default();
    let work: Vec<_> = b.ops(nest.point).filter(|&op| op != b.terminator(nest.point)).collect();

    let mut accumulated: FxHashSet<Value> = partial.iter().map(|target| target.previous).collect();
    let mut combiner = Vec::new();
    for &op in &work {
        if b.operands(op).iter().any(|operand| accumulated.contains(operand)) {
            accumulated.extend(b.results(op));
            combiner.push(op);
        }
    }
    let is_raised = work.iter().all(|&op| can_be_lifted(b, nest.point, op))
        && combiner.iter().all(|&op| b.has(op, Traits::ELEMENTWISE))
        && whole.iter().all(|target| !accumulated.contains(&target.next))
        && partial.iter().all(|target| other_dimensions(&target.dimensions, rank) == reduced);
    let reductions = reductions::Reductions { targets: partial, combiner, accumulated };
    (is_raised && reductions.can_be_raised(b)).then(|| {
        let mut lifter = Lifter::new(b, nest, reduced);
        for assertion in work.iter().filter_map(|&op| b.cast::<Assert>(op)).collect::<Vec<_>>() {
            let b = &mut b.located(b.location(assertion.op()).clone());
            let (condition, message) = (assertion.condition(b), assertion.message(b));
            let condition = lifter.lift(b, condition)?;
            lifter.require(b, condition, &message)?;
        }
        let mut totals = reductions.raise(b, &mut lifter)?.into_iter();
        let mut result = |b: &mut Builder, target: &Target| {
            let total = if target.dimensions.len() < rank { totals.next() } else { None };
            let lifted = total.map_or_else(|| lifter.lift(b, target.next), Ok)?;
            let tensor = lifter.spread(b, lifted, &target.dimensions)?;
            with_unit_dimensions(b, tensor, target.initial)
        };
        targets.iter().map(|target| result(b, target)).collect()
    })
}

/// An output as a target, if each of its dimensions is another one of the space, or has the size 1.
fn target(body: &Body, nest: &Nest, position: usize) -> Option<Target> {
    let (Output { initial, index }, arguments) = (&nest.outputs[position], body.arguments(nest.point));
    let mut dimensions = Vec::new();
    for (expression, &size) in index.iter().zip(body.ty(*initial).shape()) {
        match expression.as_value().and_then(|value| arguments.iter().position(|&i| i == value)) {
            Some(d) if !dimensions.contains(&d) => dimensions.push(d),
            None if *expression == 0 && size == 1 => {}
            _ => return None,
        }
    }
    let (previous, next) = (arguments[nest.sizes.len() + position], body.yielded(nest.point)[position]);
    body.ty(*initial).is_tensor().then_some(Target { initial: *initial, dimensions, previous, next })
}

fn can_be_lifted(body: &Body, point: Block, op: Op) -> bool {
    let is_outer = |&value: &Value| body.scope(value) != Some(point);
    let gives_scalar = matches!(*body.results(op), [result] if body.ty(result).is_scalar());
    let is_simple = gives_scalar && body.is_pure(op) && body.blocks(op).is_empty();
    body.is::<Assert>(op)
        || is_simple
            && (body.has(op, Traits::ELEMENTWISE) || body.is::<Extract>(op) || body.operands(op).iter().all(is_outer))
}

fn with_unit_dimensions(b: &mut Builder, tensor: Value, like: Value) -> Result<Value> {
    if b.ty(tensor).rank() == b.ty(like).rank() {
        return Ok(tensor);
    }
    let sizes = shape::sizes(b, like);
    build::reshape(b, tensor, &sizes)
}
