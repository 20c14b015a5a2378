//! The comparisons, clamps and shifts that the ranges of integers make needless.
//!
//! Frontends wrap negative indices around and then clamp them, although most are loop counters.

use terrace_core::{Body, Op, OpType, Patterns, Rewriter, Rewritten, Value};
use terrace_dialects::graph::{Compare, Max, Min, ShiftRightLogical};
use terrace_dialects::ranges::{Interval, Ranges};

use super::replace_by_number;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(decided_comparison).add(decided_extreme::<Min>).add(decided_extreme::<Max>).add(shifted_out);
}

/// The intervals of a binary op's operands, if they are integers whose shapes need no check.
fn operand_intervals(body: &Body, op: Op) -> Option<[Interval; 2]> {
    let operands: [Value; 2] = body.operands(op).try_into().ok()?;
    let is_plain = |&operand: &Value| body.ty(operand).is_static() && !body.ty(operand).element().is_float();
    let mut ranges = Ranges::default();
    operands.iter().all(is_plain).then(|| operands.map(|operand| ranges.of(body, operand)))
}

fn decided_comparison(compare: Compare, r: &mut Rewriter) -> Option<Rewritten> {
    let [lhs, rhs] = operand_intervals(r, compare.op())?;
    let holds = lhs.compare(compare.predicate(r), rhs)?;
    Some(replace_by_number(r, compare, holds.into()))
}

fn decided_extreme<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let [lhs, rhs] = operand_intervals(r, op.into())?;
    let lesser = if lhs.most <= rhs.least { 0 } else { (rhs.most <= lhs.least).then_some(1)? };
    let chosen = r.operands(op.into())[if r.is::<Min>(op.into()) { lesser } else { 1 - lesser }];
    Some(r.replace(op, [chosen]))
}

/// A shift past the highest bit that may be set gives zero.
fn shifted_out(shift: ShiftRightLogical, r: &mut Rewriter) -> Option<Rewritten> {
    let distance = u32::try_from(r.splat_value(r.operands(shift.op())[1])?.to_i128()).ok()?;
    // A hash is a long chain of shifts, and the search for an interval is the dear part. Only high words are asked for.
    if !(32..64).contains(&distance) {
        return None;
    }
    let [shifted, _] = operand_intervals(r, shift.op())?;
    (shifted.least >= 0 && shifted.most >> distance == 0).then(|| replace_by_number(r, shift, 0))
}
