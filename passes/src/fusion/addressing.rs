//! Finds the arithmetic on a gather's indices that a GPU should repeat in the gather, since storing it takes a launch.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Op};
use terrace_dialects::graph::{self, Function, Gather};

/// The most ops that are repeated for one gather. An estimate: enough to wrap a negative index around, and to convert it.
const MAX_OPS: usize = 6;

/// The cheap ops on integers that the indices of gathers come from.
pub(super) fn index_arithmetic(body: &Body) -> FxHashSet<Op> {
    let mut found = FxHashSet::default();
    for gather in body.find::<Gather>() {
        let mut own = FxHashSet::default();
        let mut pending = gather.indices(body);
        while let Some(value) = pending.pop() {
            let producer = body.definer(value).filter(|&op| body.parent(op) == body.parent(gather.op()));
            if let Some(op) = producer.filter(|&op| is_cheap(body, op) && own.len() < MAX_OPS && own.insert(op)) {
                pending.extend(body.operands(op));
            }
        }
        found.extend(own);
    }
    found
}

fn is_cheap(body: &Body, op: Op) -> bool {
    use Function::*;
    let is_on_integers = body.operands(op).iter().all(|&operand| !body.ty(operand).element().is_inexact());
    matches!(graph::function(body, op), Some(Add | Sub | Mul | And | Min | Max | Compare(_) | Select | Convert))
        && is_on_integers
}
