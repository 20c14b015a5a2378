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
//! A small read of either part becomes a select of small reads. All of it is exact.

use terrace_core::{Body, Builder, Mapping, Op, Value};
use terrace_dialects::graph::{self, Add, Function, Scatter, Select};

use super::place::{is_small_read, previous_version, read_through};
use super::selects::lies_in_state;
use super::{is_in_loop, is_large};

pub(super) fn rejoin_states(body: &mut Body) {
    if !body.find::<Select>().into_iter().any(|select| Masked::of(body, select.result(body)).is_some()) {
        return;
    }
    let mut parts = Vec::new();
    for op in body.walk() {
        let operands = body.operands(op).iter().take(2).map(|&operand| Masked::of(body, operand)).collect::<Vec<_>>();
        let Some(&Some(masked)) = operands.first() else { continue };
        let b = &mut Builder::before(body, op);
        let replacement = if is_small_read(b, op) {
            read_through(b, b.operands(op)[0], &|b, tensor| applied_to(b, op, tensor))
        } else if writes_zeros(b, op) {
            let cleared = applied_to(b, op, masked.state);
            masked.select(b, cleared, masked.zeros)
        } else if let Some(other) = operands.get(1).copied().flatten().filter(|_| b.is::<Add>(op))
            && (other.mask, other.keeps_if) == (masked.mask, !masked.keeps_if)
        {
            parts.push(other.select.op());
            let either = masked.select(b, masked.state, other.state);
            Add::build(b, either, masked.zeros)
        } else {
            continue;
        };
        parts.push(masked.select.op());
        b.replace(op, [replacement]);
    }
    body.erase_dead(&parts);
}

/// A loop's state where a mask is `keeps_if`, and +0 elsewhere.
#[derive(Clone, Copy)]
struct Masked {
    select: Select,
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
        lies_in_state(body, state).then_some(Self { select, mask, keeps_if: zeros == 1, state, zeros: sides[zeros] })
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
