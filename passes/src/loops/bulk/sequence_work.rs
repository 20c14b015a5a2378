//! Does costly work that depends only on sequences and invariants before a scan, and feeds it in as a new sequence.
//!
//! Only ops that cannot fail move, and only out of a scan that takes all of its steps. Cheap ops move along when a
//! costly one needs them, or when they take its result and give nothing larger.
//!
//! ```text
//! scan.scan %t to 9 sequence(%x = %xs) state(%h) {         scan.scan %t to 9 sequence(%p = %xs @ %w) state(%h) {
//!   scan.next tanh(%x @ %w + %h)                      =>     scan.next tanh(%p + %h)
//! }                                                        }
//! ```

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::graph::Extract;
use terrace_dialects::scan::{Editor, Parts, Scan};
use terrace_dialects::{index, shape};

use super::{
    BUDGET, Batch, Budget, Variation, bytes, candidates, compute_in_bulk, goes_backward, is_costly, total_bytes,
};
use crate::loops::rows;
use crate::rounding::may_regroup;
use crate::{Options, Pass};

pub(crate) static HOIST_SEQUENCE_WORK: Pass =
    Pass::on_functions("hoist-sequence-work", "Does costly work on sequences in bulk, before the scan", run)
        .with_options(&[BUDGET]);

/// The elements in a row that needs no other steps to keep the vector unit busy, and the most bytes that are still in a
/// cache when the loop comes to them. Estimates.
const LONG_ROW: i64 = 1024;
const CACHED_BYTES: i64 = 4 << 20;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for (scan, steps) in candidates(body) {
        let parts = scan.parts(body);
        let budget = Budget::new(body, &parts, options);
        let stored = choose(body, scan, &worth_storing(body, scan, &parts, budget), budget);
        if !stored.is_empty() {
            hoist(body, scan, &parts, &steps, &stored);
        }
    }
    Ok(())
}

/// The ops whose results it would pay to compute in advance.
fn worth_storing(body: &Body, scan: Scan, parts: &Parts, budget: Budget) -> FxHashSet<Op> {
    let variation = Variation::of(body, scan);
    let mut known: FxHashSet<_> = parts.sequences.iter().flat_map(|sequence| &sequence.rows).copied().collect();
    let mut worthwhile = FxHashSet::default();
    for op in body.ops(scan.region(body)) {
        let operands = || variation.varying_operands(body, op);
        if !operands().all(|operand| known.contains(&operand)) || !variation.can_batch(body, op, budget) {
            continue;
        }
        known.extend(body.results(op));
        let takes_over = |operand: Value| {
            body.definer(operand).is_some_and(|producer| worthwhile.contains(&producer))
                && body.users(operand).all(|user| user == op)
                && total_bytes(body, body.results(op)) <= bytes(body, operand)
        };
        if (is_costly(body, op) && !is_better_in_place(body, op, parts)) || operands().any(takes_over) {
            worthwhile.insert(op);
        }
    }
    worthwhile
}

/// Whether an elementwise op fills many vectors in each step already, and its results for all steps would leave the cache.
fn is_better_in_place(body: &Body, op: Op, parts: &Parts) -> bool {
    let Some(steps) = parts.steps.as_ref().and_then(Affine::as_constant) else { return false };
    body.has(op, Traits::ELEMENTWISE)
        && body.ty(body.result(op)).count() >= Some(LONG_ROW)
        && bytes(body, body.result(op)).saturating_mul(steps) > CACHED_BYTES
}

/// The values to store: going backward, those worth it that the loop still needs, while the budget lasts. A sum that is
/// needed both in bulk and in the loop must be stored too, since two copies could round differently.
fn choose(body: &Body, scan: Scan, worthwhile: &FxHashSet<Op>, mut budget: Budget) -> Vec<Value> {
    let (mut needed, mut needed_in_bulk, mut stored) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
    for op in body.op_list(scan.region(body)).into_iter().rev() {
        let results: Vec<_> = body.results(op).iter().copied().filter(|result| needed.contains(result)).collect();
        let mut is_in_bulk = body.results(op).iter().any(|result| needed_in_bulk.contains(result));
        let must_store = is_in_bulk && may_regroup(body, op);
        if (must_store || worthwhile.contains(&op)) && budget.try_spend(total_bytes(body, &results)) {
            is_in_bulk |= !results.is_empty();
            stored.extend(results);
        } else if must_store {
            return Vec::new();
        } else if !results.is_empty() || !body.has(op, Traits::PURE) {
            needed.extend(body.inputs(op));
        }
        if is_in_bulk {
            needed_in_bulk.extend(body.inputs(op));
        }
    }
    stored.reverse();
    stored
}

fn hoist(body: &mut Body, scan: Scan, parts: &Parts, steps: &Affine, stored: &[Value]) {
    let b = &mut Builder::before(body, scan);
    let (count, backward) = (steps_with_rows(b, parts, steps), goes_backward(parts));
    let stacks = compute_in_bulk(b, scan, Batch::new(count), backward, stored);
    let mut editor = Editor::open(b, scan);
    let rows: Vec<_> = stacks.into_iter().map(|stack| editor.add_sequence(b, stack, backward)).collect();
    editor.finish(body);
    for (&value, row) in stored.iter().zip(rows) {
        let row = match body.definer(value).filter(|_| body.ty(value).is_scalar()) {
            Some(op) => Extract::build(&mut Builder::before(body, op), row, &[]),
            None => row,
        };
        body.replace_uses(value, row);
    }
    body.erase_dead(&body.op_list(scan.region(body)));
}

/// The number of steps, limited to those that have rows. If that is fewer, it is for the scan to say so.
fn steps_with_rows(b: &mut Builder, parts: &Parts, steps: &Affine) -> Affine {
    let mut count = steps.clone();
    for sequence in &parts.sequences {
        let margin = sequence.access.margin();
        let usable = shape::size(b, sequence.source, 0) - margin;
        if rows::difference(b, &usable, steps).is_none_or(|spare| spare < 0) {
            count = index::min(b, &count, &usable);
        }
    }
    let is_size = count.as_value().is_some_and(|count| shape::queried(b, count).is_some());
    if is_size { count } else { index::max(b, &count, &0.into()) }
}
