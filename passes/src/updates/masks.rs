//! Puts together again a loop's state that a mask has split in two, for `add-into-windows`.
//!
//! This is the gradient of an update under a select:
//!
//! ```text
//! %kept = graph.select %mask, %zeros, %x          %cleared = graph.insert %x[%i] with 0
//! %changed = graph.select %mask, %x, %zeros   =>  %either = graph.select %mask, %cleared, %x
//! %cleared = graph.insert %changed[%i] with 0     %r = graph.add %either, %zeros
//! %r = graph.add %kept, %cleared
//! ```
//!
//! A small read of either part becomes a select of small reads. It is exact, unless several other terms
//! come between the two parts in a sum.

use terrace_core::{Body, Builder, Mapping, Op, Value};
use terrace_dialects::graph::{self, Add, Function, Scatter, Select};

use super::place::{is_small_read, previous_version, read_through};
use super::selects::lies_in_state;
use super::{MOST_UPDATES, is_in_loop, is_large};
use crate::branches::are_opposite;

pub(super) fn rejoin_states(body: &mut Body, reassociate: bool) {
    if !body.find::<Select>().into_iter().any(|select| Masked::of(body, select.result(body)).is_some()) {
        return;
    }
    // One other term between the parts changes nothing, since one of the parts is zero.
    let most_terms = if reassociate { MOST_UPDATES } else { 1 };
    for op in body.walk() {
        let b = &mut Builder::before(body, op);
        let masked_at = |b: &Body, position: usize| Masked::of(b, *b.operands(op).get(position)?);
        let replacement = if b.is::<Add>(op) {
            (0..2).find_map(|it| masked_at(b, it)?.joined_into(b, b.operands(op)[1 - it], most_terms))
        } else {
            masked_at(b, 0).and_then(|masked| masked.passed_through(b, op))
        };
        if let Some(replacement) = replacement {
            b.replace(op, [replacement]);
        }
    }
    body.erase_dead(&body.walk());
}

/// A loop's state where a mask is `keeps_if`, and +0 elsewhere.
#[derive(Clone, Copy)]
struct Masked {
    mask: Value,
    keeps_if: bool,
    state: Value,
    zeros: Value,
}

impl Masked {
    fn of(body: &Body, value: Value) -> Option<Self> {
        let select = body.producer::<Select>(value).filter(|it| is_large(body, value) && is_in_loop(body, it.op()))?;
        let sides = [select.on_true(body), select.on_false(body)];
        let zeros = sides.iter().position(|&side| is_positive_zeros(body, side))?;
        let (mask, state) = (select.condition(body), sides[1 - zeros]);
        lies_in_state(body, state).then_some(Self { mask, keeps_if: zeros == 1, state, zeros: sides[zeros] })
    }

    /// What an op that reads or clears a small part of this gives, made from the state.
    fn passed_through(self, b: &mut Builder, op: Op) -> Option<Value> {
        if is_small_read(b, op) {
            return Some(read_through(b, b.operands(op)[0], &|b, tensor| applied_to(b, op, tensor)));
        }
        let cleared = writes_zeros(b, op).then(|| applied_to(b, op, self.state))?;
        Some(self.select(b, cleared, self.zeros))
    }

    /// The sum of this and of `sum`, if the other part is among the terms of `sum`, at most `depth` additions deep.
    fn joined_into(self, b: &mut Builder, sum: Value, depth: usize) -> Option<Value> {
        if let Some(other) = Masked::of(b, sum) {
            let is_other_part = are_opposite(b, self.mask, other.mask)? == (self.keeps_if == other.keeps_if);
            let either = is_other_part.then(|| self.select(b, self.state, other.state))?;
            return Some(Add::build(b, either, self.zeros));
        }
        let add = b.producer::<Add>(sum).filter(|_| depth > 0 && b.uses(sum).len() == 1)?;
        let terms = [add.lhs(b), add.rhs(b)];
        let (position, joined) = (0..2).find_map(|it| Some((it, self.joined_into(b, terms[it], depth - 1)?)))?;
        Some(Add::build(b, joined, terms[1 - position]))
    }

    /// `kept` where this keeps its state, and `other` elsewhere.
    fn select(self, b: &mut Builder, kept: Value, other: Value) -> Value {
        let sides = if self.keeps_if { [kept, other] } else { [other, kept] };
        graph::apply(b, Function::Select, &[self.mask, sides[0], sides[1]])
    }
}

fn is_positive_zeros(body: &Body, value: Value) -> bool {
    graph::uniform(body, value).is_some_and(|number| number.bits() == 0)
}

/// Whether an op clears a small part of a tensor.
fn writes_zeros(body: &Body, op: Op) -> bool {
    let is_update = body.results(op).first().is_some_and(|&result| previous_version(body, result).is_some());
    match body.cast::<Scatter>(op) {
        Some(scatter) => is_update && scatter.overwrites(body) && is_positive_zeros(body, scatter.updates(body)[0]),
        None => is_update && is_positive_zeros(body, body.operands(op)[1]),
    }
}

/// What an op gives with another first operand, whose elements may be of another type.
fn applied_to(b: &mut Builder, op: Op, tensor: Value) -> Value {
    let copy = b.clone_op(op, &mut Mapping::default());
    let ty = b.ty(b.result(copy)).with_element(b.ty(tensor).element());
    b.set_operand(copy, 0, tensor);
    let result = b.result(copy);
    b.set_type(result, ty);
    result
}
