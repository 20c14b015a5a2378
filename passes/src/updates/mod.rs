//! Keeps the cost of writing a few elements in a loop to those elements.
//!
//! A *version* of a tensor is what some small updates make of it. `bufferize` keeps all versions in one buffer if
//! only the newest is ever used. These passes bring a loop into that form.

mod background;
mod invariants;
mod masks;
mod order;
mod place;
mod selects;
mod sizes;
mod sums;
mod undo;
mod zeros;

use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::graph::{Insert, Scatter, Update};
use terrace_dialects::scan::{self, Channel};

pub(crate) use self::order::ORDER_UPDATES;
pub(crate) use self::place::{Place, clamped_indices, indices_like, is_small_read, previous_version, reads_as_written};
pub(crate) use self::selects::NARROW_SELECTS;
pub(crate) use self::sizes::{TRACE_SIZES, answer};
pub(crate) use self::sums::ADD_INTO_WINDOWS;
use crate::branches::is_branch;
use crate::cost;

/// The fewest elements that a tensor has if passing over it costs more than a branch or a few scattered accesses. An
/// estimate: a mispredicted branch takes as long as some tens of vectors.
const LEAST_ELEMENTS: i64 = 128;

/// The most updates between two versions that a search follows. A guard on compile time.
const MOST_UPDATES: usize = 64;

pub(crate) fn is_large(body: &Body, value: Value) -> bool {
    body.ty(value).is_tensor() && cost::elements(body.ty(value)) >= LEAST_ELEMENTS
}

fn is_loop(body: &Body, op: Op) -> bool {
    body.has(op, Traits::REPEATS | Traits::REGION_EFFECTS)
}

/// The loops around an op, the innermost first.
fn loops_around(body: &Body, op: Op) -> impl Iterator<Item = Op> {
    body.ancestors(op).skip(1).filter(|&outer| is_loop(body, outer))
}

pub(crate) fn is_in_loop(body: &Body, op: Op) -> bool {
    loops_around(body, op).next().is_some()
}

/// The channel of a loop or branch that a value is an argument or the result of.
fn channel_of(body: &Body, value: Value) -> Option<Channel> {
    let op = body.definer(value).or_else(|| body.owner(body.scope(value)?))?;
    scan::channels(body, op)?.into_iter().find(|channel| channel.result == value || channel.arguments.contains(&value))
}

/// The tensors whose buffers an op itself would like to take over.
pub(crate) fn overwritten_by(body: &Body, op: Op) -> &[Value] {
    if body.is::<Update>(op) || body.is::<Insert>(op) {
        &body.operands(op)[..1]
    } else if body.is::<Scatter>(op) {
        body.state(op).operands(0)
    } else if is_loop(body, op) {
        body.operands(op)
    } else if body.parent_op(op).is_some_and(|owner| is_branch(body, owner)) && body.has(op, Traits::TERMINATOR) {
        // A branch gives its result in the buffer of what it passes on.
        body.operands(op)
    } else {
        &[]
    }
}
