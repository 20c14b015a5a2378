//! What a branch or select depends on, whichever way that is spelled.

use terrace_core::{Affine, Body, Builder, Op, Value};
use terrace_dialects::graph::{Broadcast, Extract, FromElements, Not, Reshape};
use terrace_dialects::shape::pick;

use crate::cleanup::holds_one;

/// How many ops a condition is followed through. A guard on compile time.
const SEARCH_LIMIT: usize = 16;

/// That one flag is set, or that it is clear.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Condition {
    /// An `i1`, or a tensor of just one.
    pub(super) flag: Value,
    pub(super) is_set: bool,
}

impl Condition {
    /// What it means that `value` is true, if all its elements are one flag or that flag's negation.
    pub(super) fn of(body: &Body, mut value: Value) -> Option<Self> {
        let (mut is_set, mut found) = (true, None);
        for _ in 0..SEARCH_LIMIT {
            if holds_one(body.ty(value)) {
                found = Some(Self { flag: value, is_set });
            }
            let Some(op) = body.definer(value).filter(|&op| passes_on_flag(body, op)) else { break };
            (value, is_set) = (body.operands(op)[0], is_set != body.is::<Not>(op));
        }
        found
    }

    pub(super) fn negated(self) -> Self {
        Self { is_set: !self.is_set, ..self }
    }

    /// The flag as an `i1`.
    pub(super) fn scalar_flag(self, b: &mut Builder) -> Value {
        let ty = b.ty(self.flag);
        if ty.is_scalar() { self.flag } else { Extract::build(b, self.flag, &vec![Affine::default(); ty.rank()]) }
    }
}

/// Whether every element of an op's result is an element of its first operand, or the negation of one.
fn passes_on_flag(body: &Body, op: Op) -> bool {
    body.is::<Not>(op)
        || body.is::<Broadcast>(op)
        || body.is::<Reshape>(op)
        || body.is::<Extract>(op)
        || (body.is::<FromElements>(op) && body.operands(op).len() == 1)
}

/// Whether one mask is the negation of another, or else the same, if either is certain for masks of one shape.
pub(crate) fn are_opposite(body: &Body, one: Value, other: Value) -> Option<bool> {
    let (one, other) = (Spread::of(body, one), Spread::of(body, other));
    (one.source == other.source && one.dimensions == other.dimensions).then_some(one.is_negated != other.is_negated)
}

/// A mask as a broadcast of another, or of its negation.
struct Spread {
    source: Value,
    dimensions: Vec<usize>,
    is_negated: bool,
}

impl Spread {
    fn of(body: &Body, mask: Value) -> Self {
        let mut spread = Self { source: mask, dimensions: (0..body.ty(mask).rank()).collect(), is_negated: false };
        for _ in 0..SEARCH_LIMIT {
            let Some(op) = body.definer(spread.source).filter(|&op| body.is::<Not>(op) || body.is::<Broadcast>(op))
            else {
                break;
            };
            match body.cast::<Broadcast>(op) {
                Some(broadcast) => spread.dimensions = pick(&spread.dimensions, &broadcast.dimensions(body)),
                None => spread.is_negated = !spread.is_negated,
            }
            spread.source = body.operands(op)[0];
        }
        spread
    }
}
