//! Finds the values whose last bit steers a program, which `form-fma` leaves as they are written.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::graph::{Broadcast, Compare, Predicate, Reshape};
use terrace_dialects::scan::{self, Scan, While};

use crate::cleanup::values_needed_by;

/// The values that the comparisons among some ops depend on in that way.
pub(super) fn compared_values(body: &Body, ops: &[Op]) -> FxHashSet<Value> {
    let is_twin_test = |&op: &Op| body.cast(op).is_some_and(|compare| may_compare_twins(body, compare));
    let mut compared = values_needed_by(body, ops.iter().copied().filter(is_twin_test));
    compared.extend(ops.iter().filter_map(|&op| body.cast(op)).flat_map(|repeat| tested_values(body, repeat)));
    compared
}

/// Whether a function tests any two computed floats for equality.
pub(crate) fn has_twin_test(body: &Body) -> bool {
    body.find::<Compare>().into_iter().any(|compare| may_compare_twins(body, compare))
}

/// Whether it tests two computed floats for equality. They may be one expression that the program spells twice, in
/// places where different products would be fused.
fn may_compare_twins(body: &Body, compare: Compare) -> bool {
    let (lhs, rhs) = (compare.lhs(body), compare.rhs(body));
    matches!(compare.predicate(body), Predicate::Eq | Predicate::Ne)
        && body.ty(lhs).element().is_float()
        && lhs != rhs
        && is_computed(body, lhs)
        && is_computed(body, rhs)
}

/// Whether a value is more than a constant, or an argument of the function or of a combiner.
fn is_computed(body: &Body, mut value: Value) -> bool {
    while let Some(op) = body.definer(value) {
        if !body.is::<Broadcast>(op) && !body.is::<Reshape>(op) {
            return !body.has(op, Traits::CONSTANT);
        }
        value = body.operands(op)[0];
    }
    let owner = body.scope(value).and_then(|block| body.owner(block));
    owner.is_some_and(|owner| body.is::<Scan>(owner) || scan::channels(body, owner).is_some())
}

/// The values that the test of a loop compares, be it as the next state. Such a test often waits for a sum to cancel,
/// as in `x * x - a != 0`, which without the rounding may take other steps or never happen.
fn tested_values(body: &Body, repeat: While) -> impl Iterator<Item = Value> {
    let (test, next) = (repeat.test(body), body.yielded(repeat.region(body)));
    let operands = body.ops(test).filter(|&op| body.is::<Compare>(op)).flat_map(|op| body.operands(op));
    operands.map(move |&value| {
        let state = body.arguments(test).iter().position(|&argument| argument == value);
        state.map_or(value, |position| next[position])
    })
}
