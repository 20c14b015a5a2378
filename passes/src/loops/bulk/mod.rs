//! Moves work out of a scan, to be done for all the steps at once.
//!
//! In bulk it vectorizes across the steps, and matrix-vector products become one matrix product. The price is a
//! tensor with a row for each step.

mod batching;
mod outer_products;
mod sequence_work;
mod trace_work;

pub(super) use batching::register;
pub use batching::{Batch, Batching};
pub(crate) use outer_products::LARGEST_KEPT_SUM;
use rustc_hash::FxHashSet;
pub(crate) use sequence_work::HOIST_SEQUENCE_WORK;
use terrace_core::{Affine, Block, Body, Builder, Op, Value};
use terrace_dialects::graph::{self, Contract};
use terrace_dialects::index;
use terrace_dialects::scan::{Editor, Parts, Scan};
pub(crate) use trace_work::SINK_TRACE_WORK;

use super::rows;
use crate::algorithms::is_on_matrices;
use crate::{Options, PassOption, cost};

// The default is an estimate of the memory that any machine can spare.
const BUDGET: PassOption =
    PassOption::int("max-bytes", 64 << 20, 0..=1 << 38, "The most bytes of new tensors to spend on one scan");

/// Where the number of steps is not known, a step may store this many times the bytes that it streams already. An
/// estimate, which keeps memory in proportion to the program's own.
const DYNAMIC_GROWTH: i64 = 4;

/// The scans that certainly take all of their steps, and more than one; each before those that hold it.
fn candidates(body: &Body) -> Vec<(Scan, Affine)> {
    let with_steps = |scan: Scan| {
        let steps = scan.steps(body).pop().filter(|steps| steps.as_constant().is_none_or(|steps| steps > 1))?;
        scan.next(body).stop(body).is_none().then_some((scan, steps))
    };
    body.find::<Scan>().into_iter().rev().filter_map(with_steps).collect()
}

/// The size of a value. It is large if it is not known.
fn bytes(body: &Body, value: Value) -> i64 {
    let ty = body.ty(value);
    let count = ty.count().unwrap_or(terrace_core::Type::MAX_ELEMENTS);
    ty.try_element().map_or(0, |element| count * element.bytes() as i64)
}

fn total_bytes<'a>(body: &Body, values: impl IntoIterator<Item = &'a Value>) -> i64 {
    values.into_iter().fold(0, |total, &value| total.saturating_add(bytes(body, value)))
}

/// Whether an op takes longer than storing its result and loading it again.
fn is_costly(body: &Body, op: Op) -> bool {
    cost::is_costly_function(body, op)
        || body.cast::<Contract>(op).is_some_and(|contract| !contract.lhs_summed(body).is_empty())
        || body.is::<terrace_dialects::graph::Fft>(op)
        || is_on_matrices(body, op)
}

/// The memory that is left to spend on a scan, in bytes a step.
#[derive(Clone, Copy)]
struct Budget(i64);

impl Budget {
    fn new(body: &Body, parts: &Parts, options: &Options) -> Self {
        let total = options.int("max-bytes");
        Self(match parts.steps.as_ref().and_then(Affine::as_constant) {
            Some(steps) => total / steps,
            None => {
                let read = parts.sequences.iter().map(|sequence| &sequence.rows[0]);
                let streamed = read.chain(parts.traces.iter().map(|trace| &trace.row));
                total_bytes(body, streamed.filter(|&&row| body.ty(row).is_static()))
                    .saturating_mul(DYNAMIC_GROWTH)
                    .min(total)
            }
        })
    }

    fn allows(self, bytes: i64) -> bool {
        bytes <= self.0
    }

    fn try_spend(&mut self, bytes: i64) -> bool {
        self.allows(bytes).then(|| self.0 -= bytes).is_some()
    }
}

/// Tells the values in a scan's body that differ from step to step from those that do not.
struct Variation {
    block: Block,
    /// The results that invariant code motion left behind, such as large broadcasts.
    uniform: FxHashSet<Value>,
}

impl Variation {
    fn of(body: &Body, scan: Scan) -> Self {
        let mut variation = Self { block: scan.region(body), uniform: FxHashSet::default() };
        for op in body.ops(variation.block) {
            if !body.inputs(op).any(|input| variation.varies(body, input)) && body.is_speculatable(op) {
                variation.uniform.extend(body.results(op));
            }
        }
        variation
    }

    fn varies(&self, body: &Body, value: Value) -> bool {
        body.scope(value) == Some(self.block) && !self.uniform.contains(&value)
    }

    fn varying_operands(&self, body: &Body, op: Op) -> impl Iterator<Item = Value> {
        body.operands(op).iter().copied().filter(move |&operand| self.varies(body, operand))
    }

    /// Whether an op varies, and could be batched without making a tensor that is over the budget.
    fn can_batch(&self, body: &Body, op: Op, budget: Budget) -> bool {
        self.varying_operands(body, op).next().is_some()
            && Batching::of(body, op, |value| self.varies(body, value)).is_some()
            && budget.allows(total_bytes(body, body.results(op)))
            && !body.captures(op).into_iter().any(|value| self.varies(body, value))
    }
}

/// Whether most of a scan's sequences go backward. Stacks in the same order need no reversal.
fn goes_backward(parts: &Parts) -> bool {
    2 * parts.sequences.iter().filter(|sequence| sequence.access.backward).count() > parts.sequences.len()
}

/// Computes outside a scan the stacks of some `wanted` values of its body. They may depend on its sequences, on
/// invariants and on the values that `batch` has stacks for.
fn compute_in_bulk(b: &mut Builder, scan: Scan, mut batch: Batch, backward: bool, wanted: &[Value]) -> Vec<Value> {
    let block = scan.region(b);
    let (mut needed, mut pending) = (FxHashSet::default(), wanted.to_vec());
    while let Some(value) = pending.pop() {
        if b.scope(value) == Some(block) && batch.uniform(value).is_some() && needed.insert(value) {
            pending.extend(b.definer(value).into_iter().flat_map(|op| b.inputs(op)));
        }
    }
    for sequence in scan.parts(b).sequences {
        for (tap, &row) in sequence.rows.iter().enumerate().filter(|(_, row)| needed.contains(row)) {
            let stack = rows::tapped_rows(b, &sequence, tap, batch.count(), backward);
            batch.insert(row, stack);
        }
    }
    for op in b.op_list(block) {
        if b.results(op).iter().any(|result| needed.contains(result)) {
            batch.add(b, op);
        }
    }
    wanted.iter().map(|&value| batch.stacked(b, value)).collect()
}

/// Adds a trace of a scalar or a static tensor, and returns its result.
fn add_trace(body: &mut Body, editor: &mut Editor, mut row: Value, backward: bool) -> Value {
    if body.ty(row).is_scalar() {
        let next = editor.scan.next(body);
        row = graph::Broadcast::fill(&mut Builder::before(body, next), row, &[]);
    }
    let row_shape = index::constants(&body.ty(row).static_shape().unwrap_or_default());
    editor.add_trace(body, row, row_shape, backward)
}
