//! Does costly work that only feeds traces after a scan, and traces its inputs instead.
//!
//! Only ops that cannot fail move, and only if the scan then traces few more bytes than it did. Sequences, what is
//! traced anyway, and what is cheap to compute from those cost nothing. A sum that the loop needs is not computed again, since
//! it could round otherwise.
//!
//! ```text
//! %ys = scan.scan %t to 9 state(%v) trace(...) {         %vs = scan.scan %t to 9 state(%v) trace(...) {
//!   scan.next f(%v) emit graph.log %v               =>     scan.next f(%v) emit %v
//! }                                                      }
//!                                                        %ys = graph.log %vs
//! ```

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Body, Builder, Op, Result, Value};
use terrace_dialects::scan::{Editor, Parts, Scan};

use super::{
    BUDGET, Batch, Budget, Variation, add_trace, bytes, candidates, compute_in_bulk, is_costly, outer_products,
    total_bytes,
};
use crate::loops::rows;
use crate::rounding::may_regroup;
use crate::{Options, Pass, PassOption};

pub(crate) static SINK_TRACE_WORK: Pass =
    Pass::on_functions("sink-trace-work", "Does costly work on traces in bulk, after the scan", run).with_options(&[
        BUDGET,
        PassOption::flag("reassociate", true, "Whether to also turn sums of outer products into contractions"),
    ]);

/// A step may trace this many more bytes, or half as many again, to be rid of costly work. An estimate: storing and
/// loading four `f64` costs less than one elementary function.
const TOLERATED_BYTES: i64 = 32;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for (scan, steps) in candidates(body) {
        let mut budget = Budget::new(body, &scan.parts(body), options);
        if options.flag("reassociate") {
            outer_products::sink(body, scan, &mut budget);
        }
        let parts = scan.parts(body);
        let plan = Planner::new(body, scan, &parts, budget).plan();
        if !plan.ops.is_empty() {
            sink(body, scan, steps, &plan);
        }
    }
    Ok(())
}

#[derive(Default)]
struct Plan {
    /// The ops that leave.
    ops: FxHashSet<Op>,
    /// The values to trace for them.
    inputs: Vec<Value>,
}

struct Planner<'a> {
    body: &'a Body,
    scan: Scan,
    variation: Variation,
    budget: Budget,
    traced: FxHashSet<Value>,
    /// The values that can be had after the loop at no further cost to it.
    free: FxHashSet<Value>,
    /// The costly ops that only feed traces, and all that comes after them.
    sinkable: FxHashSet<Op>,
}

impl<'a> Planner<'a> {
    fn new(body: &'a Body, scan: Scan, parts: &Parts, budget: Budget) -> Self {
        let (variation, ops) = (Variation::of(body, scan), body.op_list(scan.region(body)));
        let traced: FxHashSet<_> = parts.traces.iter().map(|trace| trace.row).collect();
        let (next, mut feeding) = (scan.next(body).op(), FxHashSet::default());
        let emitted = body.operand_range(next, 1);
        for &op in ops.iter().rev() {
            let only_feeds_traces = body.results(op).iter().flat_map(|&result| body.uses(result)).all(|usage| {
                feeding.contains(&usage.op()) || (usage.op() == next && emitted.contains(&usage.position()))
            });
            if only_feeds_traces && variation.can_batch(body, op, budget) {
                feeding.insert(op);
            }
        }

        let mut free = traced.clone();
        free.extend(parts.sequences.iter().flat_map(|sequence| &sequence.rows));
        let mut sinkable = FxHashSet::default();
        for op in ops {
            let operands = || variation.varying_operands(body, op);
            let follows = operands().filter_map(|operand| body.definer(operand)).any(|op| sinkable.contains(&op));
            // An op that boils something large down stays, so that the ops after it can still go.
            let is_affordable = |operand| {
                free.contains(&operand) || bytes(body, operand) <= tolerated(total_bytes(body, body.results(op)))
            };
            if feeding.contains(&op) && (follows || (is_costly(body, op) && operands().all(is_affordable))) {
                sinkable.insert(op);
            } else if !is_costly(body, op)
                && (feeding.contains(&op) || !may_regroup(body, op))
                && operands().all(|operand| free.contains(&operand))
                && variation.can_batch(body, op, budget)
            {
                free.extend(body.results(op));
            }
        }
        Self { body, scan, variation, budget, traced, free, sinkable }
    }

    /// Decides for each group of connected ops, which leave together or not at all.
    fn plan(mut self) -> Plan {
        let (body, mut plan) = (self.body, Plan::default());
        for op in body.ops(self.scan.region(body)) {
            let group = self.take_group(op);
            let results: FxHashSet<_> = group.iter().flat_map(|&op| body.results(op)).copied().collect();
            let mut seen = FxHashSet::default();
            let inputs: Vec<_> = (group.iter().flat_map(|&op| self.variation.varying_operands(body, op)))
                .filter(|input| !results.contains(input) && !self.free.contains(input) && seen.insert(*input))
                .collect();
            let (added, removed) = (total_bytes(body, &inputs), total_bytes(body, results.intersection(&self.traced)));
            if removed > 0 && added <= tolerated(removed) && self.budget.try_spend(added) {
                self.free.extend(&inputs);
                plan.inputs.extend(inputs);
                plan.ops.extend(group);
            }
        }
        plan
    }

    fn take_group(&mut self, start: Op) -> Vec<Op> {
        let (body, mut group, mut pending) = (self.body, Vec::new(), vec![start]);
        while let Some(op) = pending.pop() {
            if self.sinkable.remove(&op) {
                group.push(op);
                pending.extend(body.operands(op).iter().filter_map(|&operand| body.definer(operand)));
                pending.extend(body.results(op).iter().flat_map(|&result| body.users(result)));
            }
        }
        group
    }
}

/// The most bytes that may be traced in place of so many.
fn tolerated(bytes: i64) -> i64 {
    bytes.saturating_add(TOLERATED_BYTES.max(bytes / 2))
}

fn sink(body: &mut Body, scan: Scan, steps: Affine, plan: &Plan) {
    let mut editor = Editor::open(body, scan);
    let leaves = |row: Value| body.definer(row).is_some_and(|op| plan.ops.contains(&op));
    let sunk: Vec<_> = editor.parts.traces.extract_if(.., |trace| leaves(trace.row)).collect();
    let backward = sunk[0].backward;
    // A trace of an invariant is passed over: the ops that leave take it as it is.
    let variation = Variation::of(body, scan);
    let kept = editor.parts.traces.iter().filter(|trace| variation.varies(body, trace.row));
    let mut stacks: Vec<_> = kept.map(|trace| (trace.row, trace.result, trace.backward)).collect();
    for &input in &plan.inputs {
        stacks.push((input, add_trace(body, &mut editor, input, backward), backward));
    }
    editor.finish(body);

    let (b, mut batch) = (&mut Builder::after(body, scan), Batch::new(steps));
    for (value, stack, is_backward) in stacks {
        batch.insert(value, rows::reverse_if(b, is_backward != backward, stack));
    }
    let wanted: Vec<_> = sunk.iter().map(|trace| trace.row).collect();
    for (trace, stack) in sunk.iter().zip(compute_in_bulk(b, scan, batch, backward, &wanted)) {
        let stack = rows::reverse_if(b, trace.backward != backward, stack);
        b.replace_uses(trace.result, stack);
    }
    body.erase_dead(&body.op_list(scan.region(body)));
}
