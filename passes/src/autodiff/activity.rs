//! Finds the active values: those that depend on a varied argument and that a result depends on.
//!
//! It follows each state and result of a loop or branch separately, so the derivative carries nothing for the others.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Op, Result, Traits, Value};
use terrace_dialects::autodiff::is_differentiable;
use terrace_dialects::scan::{self, Scan};

use super::Derivative;

/// Every op in a block, at any depth.
pub(super) fn ops_within(body: &Body, block: Block) -> Vec<Op> {
    body.ops(block).flat_map(|op| std::iter::once(op).chain(body.nested(op))).collect()
}

/// The active values of a block, whose results are what it yields.
pub(super) fn active_values(body: &Body, block: Block, varied: &[Value]) -> Result<FxHashSet<Value>> {
    let (ops, mut flow) = (ops_within(body, block), Flow::default());
    ops.iter().for_each(|&op| flow.add_op(body, op));
    let varied = reachable(varied, &flow.successors);
    // A value that went into memory could come back unnoticed, and the derivative would silently miss its part.
    let has_effect = |op: Op| body.blocks(op).is_empty() && !body.has_only_effects(op, Traits::empty());
    let loses = |&&op: &&Op| {
        has_effect(op)
            && body.interface::<Derivative>(op).is_none()
            && body.operands(op).iter().any(|operand| varied.contains(operand))
    };
    if let Some(&op) = ops.iter().find(loses) {
        return Err(body.error(op, format!("cannot differentiate `{}`: it has no derivative rule", body.name(op))));
    }
    Ok(reachable(body.yielded(block), &flow.predecessors).intersection(&varied).copied().collect())
}

type Edges = FxHashMap<Value, Vec<Value>>;

#[derive(Default)]
struct Flow {
    successors: Edges,
    predecessors: Edges,
}

impl Flow {
    fn connect(&mut self, body: &Body, sources: &[Value], targets: &[Value]) {
        let floats = |values: &'_ [Value]| {
            values.iter().copied().filter(|&value| is_differentiable(body.ty(value))).collect::<Vec<_>>()
        };
        let (sources, targets) = (floats(sources), floats(targets));
        sources.iter().for_each(|&source| self.successors.entry(source).or_default().extend(&targets));
        targets.iter().for_each(|&target| self.predecessors.entry(target).or_default().extend(&sources));
    }

    fn add_op(&mut self, body: &Body, op: Op) {
        if let Some(parts) = body.cast::<Scan>(op).map(|scan| scan.parts(body)) {
            parts.sequences.iter().for_each(|sequence| self.connect(body, &[sequence.source], &sequence.rows));
            parts.traces.iter().for_each(|trace| self.connect(body, &[trace.row], &[trace.result]));
            for state in &parts.states {
                self.connect(body, &[state.initial, state.next], &[&state.previous[..], &[state.result]].concat());
            }
        } else if let Some(channels) = scan::channels(body, op) {
            for channel in channels {
                let sources = [channel.initial.as_slice(), &channel.yielded].concat();
                self.connect(body, &sources, &[&channel.arguments[..], &[channel.result]].concat());
            }
        } else if !body.interface::<Derivative>(op).is_some_and(|derivative| derivative.is_zero) {
            self.connect(body, &[body.operands(op), &body.captures(op)].concat(), body.results(op));
        }
    }
}

fn reachable(starts: &[Value], edges: &Edges) -> FxHashSet<Value> {
    let (mut reached, mut pending) = (FxHashSet::default(), starts.to_vec());
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            pending.extend(edges.get(&value).into_iter().flatten());
        }
    }
    reached
}
