//! What ops cost: the code for one element, and the work on all of them.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Op, Traits, Value};
use terrace_dialects::graph::{
    self, ArgSort, Broadcast, Contract, Convolution, Dim, Extract, Fft, FromElements, Function, Reshape, Slice, Sort,
};

use super::{ASSUMED_SIZE, elements, steps};
use crate::algorithms::is_on_matrices;

/// A term of a product takes a multiply and an add.
const PER_TERM: i64 = 2;
/// How often a sort reads and writes each element. An estimate: the rounds of a merge sort of a few hundred.
const SORTING_ROUNDS: i64 = 8;

/// The instructions that a function takes for one element. They are estimates: the lengths of the formulas that
/// `expand-math` writes, and what a division takes beside an addition.
pub(crate) fn price(function: Function) -> i64 {
    use Function::*;
    match function {
        Pow | Rem | Cbrt | Sin | Cos | Tan | Atan2 | Erfc => 50,
        Exp | Expm1 | Log | Log1p | Tanh | Logistic | Erf => 25,
        Div | Sqrt | Rsqrt | Round | Sign => 4,
        _ => 1,
    }
}

/// Whether an op is a function that takes longer than storing its result and loading it again.
pub(crate) fn is_costly_function(body: &Body, op: Op) -> bool {
    instructions(body, op) > 1
}

/// The instructions that an op takes for one element, without its regions.
pub(crate) fn instructions(body: &Body, op: Op) -> i64 {
    if body.info(op).traits.intersects(Traits::CONSTANT | Traits::TERMINATOR) {
        return 0;
    }
    graph::function(body, op).map_or(1, price)
}

/// The instructions in an op's regions. For a nest, that is what one point takes.
pub(crate) fn code_size(body: &Body, op: impl Into<Op>) -> i64 {
    body.nested(op.into()).into_iter().map(|nested| instructions(body, nested)).sum()
}

/// The instructions in the longest chain of a block, where each needs the result of the one before.
pub(crate) fn longest_chain(body: &Body, block: Block) -> i64 {
    let mut lengths = FxHashMap::<Value, i64>::default();
    for op in body.ops(block) {
        let before = body.operands(op).iter().filter_map(|operand| lengths.get(operand)).max();
        let length = before.unwrap_or(&0) + instructions(body, op);
        lengths.extend(body.results(op).iter().map(|&result| (result, length)));
    }
    lengths.into_values().max().unwrap_or(0)
}

/// The instructions that an op on tensors runs, with all that it holds.
pub(crate) fn work(body: &Body, op: Op) -> i64 {
    if body.has(op, Traits::REGION_EFFECTS) {
        let one_step = in_regions(body, op).map(|nested| work(body, nested)).fold(1, i64::saturating_add);
        return one_step.saturating_mul(steps(body, op));
    }
    if is_view(body, op) {
        return 0;
    }
    let counts = touched(body, op).map(|value| elements(body.ty(value)));
    if body.is::<Contract>(op) || body.is::<Convolution>(op) {
        // For a matrix product the three counts multiply to the square of the number of terms.
        let terms = counts.fold(1, i64::saturating_mul).isqrt();
        return terms * PER_TERM;
    }
    if let Some(fft) = body.cast::<Fft>(op) {
        let length = body.ty(body.result(op)).shape()[fft.dimension(body)].get().unwrap_or(ASSUMED_SIZE);
        return counts.fold(0, i64::saturating_add).saturating_mul(length.max(2).ilog2().into());
    }
    if body.is::<Sort>(op) || body.is::<ArgSort>(op) {
        return counts.fold(0, i64::saturating_add).saturating_mul(SORTING_ROUNDS);
    }
    if let Some(signature) = graph::Signature::of(body, op) {
        // Each element takes part in a few products for each row or column, and in a division.
        let ty = body.ty(signature.matrices());
        let sides = ty.shape().iter().rev().take(2).map(|size| size.get().unwrap_or(ASSUMED_SIZE));
        return elements(ty).saturating_mul(sides.min().unwrap_or(1).saturating_mul(4) + price(Function::Div));
    }
    if is_on_matrices(body, op) {
        // Each element of the result takes about a row of terms, and a division.
        let row = body.ty(body.operands(op)[0]).shape().last().and_then(|size| size.get()).unwrap_or(ASSUMED_SIZE);
        return elements(body.ty(body.results(op)[0])).saturating_mul(row + price(Function::Div));
    }
    counts.max().unwrap_or(1).saturating_mul(instructions(body, op))
}

/// The [`work`] of an op, unless it is or holds a loop, or depends on a dynamic size.
pub(crate) fn static_work(body: &Body, op: Op) -> Option<i64> {
    is_static(body, op).then(|| work(body, op))
}

/// The [`static_work`] of one step of a loop, which is at least one.
pub(crate) fn step_work(body: &Body, repeat: impl Into<Op>) -> Option<i64> {
    in_regions(body, repeat.into()).try_fold(1, |total: i64, op| Some(total.saturating_add(static_work(body, op)?)))
}

fn is_static(body: &Body, op: Op) -> bool {
    let is_loop = body.info(op).traits.contains(Traits::REPEATS | Traits::REGION_EFFECTS);
    let has_static_sizes = body.has(op, Traits::TERMINATOR) || touched(body, op).all(|it| body.ty(it).is_static());
    !is_loop && has_static_sizes && in_regions(body, op).all(|nested| is_static(body, nested))
}

fn in_regions(body: &Body, op: Op) -> impl Iterator<Item = Op> {
    body.blocks(op).iter().flat_map(|&block| body.ops(block))
}

/// The values whose elements an op reads or writes.
fn touched(body: &Body, op: Op) -> impl Iterator<Item = Value> {
    let read = if is_view(body, op) { &[] } else { body.operands(op) };
    read.iter().chain(body.results(op)).copied()
}

/// Whether an op only names elements that are there already.
fn is_view(body: &Body, op: Op) -> bool {
    body.is::<Broadcast>(op)
        || body.is::<Reshape>(op)
        || body.is::<Slice>(op)
        || body.is::<Extract>(op)
        || body.is::<FromElements>(op)
        || body.is::<Dim>(op)
}
