//! Lets a loop update a tensor from outside it in place, for `order-updates`.
//!
//! ```text
//! scan.for {                                  scan.for state(%s = %a) {
//!   %b = graph.insert %a[%i] with %x    =>      %b = graph.insert %s[%i] with %x
//!   use %b[%j] }                                use %b[%j]
//!                                               scan.yield %s }
//! ```
//!
//! The step then ends by [undoing](super::undo) its updates, where it would have begun with a copy.

use terrace_core::{Affine, Body, Builder, Op, Value};
use terrace_dialects::graph::{self, Broadcast, Dim};
use terrace_dialects::scan::{self, Channel};
use terrace_dialects::shape;

use super::place::{is_small_read, previous_version};
use super::{MOST_UPDATES, loops_around};
use crate::branches::is_branch;
use crate::support::{add_result, filled};

/// Makes a state of each outer tensor whose versions a loop's step only looks into. Returns those states.
pub(super) fn carry_invariants(body: &mut Body, repeat: Op) -> Vec<Value> {
    let mut carried: Vec<(Value, Value)> = Vec::new();
    for update in body.nested(repeat) {
        let Some(&version) = body.results(update).first() else { continue };
        let Some(target) = previous_version(body, version) else { continue };
        if step_around(body, update) != Some(repeat) || !is_only_looked_into(body, version, MOST_UPDATES) {
            continue;
        }
        if !carried.iter().any(|known| known.0 == target) {
            let Some(outer) = outside(body, repeat, target) else { continue };
            carried.push((target, carry(body, repeat, outer).yielded[0]));
        }
        let state = carried.iter().find(|known| known.0 == target).expect("the tensor is carried").1;
        body.set_operand(update, 0, state);
    }
    carried.into_iter().map(|(_, state)| state).collect()
}

/// The plain loop whose step holds an op, directly or in branches.
fn step_around(body: &Body, op: Op) -> Option<Op> {
    let repeat = loops_around(body, op).next()?;
    let is_in_step = body.ancestor_in(op, *body.blocks(repeat).last()?).is_some();
    let mut between = body.ancestors(op).skip(1).take_while(|&outer| outer != repeat);
    (is_in_step && between.all(|outer| is_branch(body, outer)) && scan::channels(body, repeat).is_some())
        .then_some(repeat)
}

/// Gives a loop a state that stays equal to an outer tensor. The loops around it hand that state on, so that none copies it.
fn carry(body: &mut Body, repeat: Op, outer: Value) -> Channel {
    let around = step_around(body, repeat).and_then(|around| Some((around, outside(body, around, outer)?)));
    let around = around.map(|(around, outer)| (around, carry(body, around, outer)));
    let initial = around.as_ref().map_or(outer, |(_, state)| state.yielded[0]);
    let mut channels = scan::channels(body, repeat).expect("a plain loop has channels");
    let mut state = Channel::new(body, repeat, Some(initial), vec![initial]);
    state.yielded[0] = state.arguments[state.arguments.len() - 1];
    channels.push(state.clone());
    scan::set_channels(body, repeat, &channels);

    if let Some((around, outer_state)) = around {
        let (mut holder, mut result) = (repeat, state.result);
        while let Some(branch) = body.parent_op(holder).filter(|&parent| parent != around) {
            let given = |&region| if body.parent(holder) == Some(region) { result } else { initial };
            let yielded = body.blocks(branch).iter().map(given).collect();
            (holder, result) = (branch, add_result(body, branch, yielded));
        }
        let end = body.terminator(body.parent(holder).expect("the op is in the step"));
        body.set_operand(end, body.position(outer_state.result), result);
    }
    state
}

/// A tensor from before a loop that equals one of its step. A constant is made there, if it has the sizes of tensors that
/// exist by then, and so needs no check.
fn outside(body: &mut Body, repeat: Op, tensor: Value) -> Option<Value> {
    if !body.is_defined_in(tensor, repeat) {
        return Some(tensor);
    }
    let (number, broadcast) = (graph::uniform(body, tensor)?, body.producer::<Broadcast>(tensor)?);
    let sizes = broadcast.sizes(body);
    let is_known = |size: Value| shape::queried(body, size).is_some() && !body.is_defined_in(size, repeat);
    let is_valid = |size: &Affine| size.as_constant().is_some() || size.as_value().is_some_and(is_known);
    sizes.iter().all(is_valid).then(|| filled(&mut Builder::before(body, repeat), number, &sizes))
}

/// Whether a version, and those that follow from it, have only small parts read.
fn is_only_looked_into(body: &Body, version: Value, depth: usize) -> bool {
    body.users(version).all(|user| {
        let next =
            body.results(user).first().filter(|&&next| depth > 0 && previous_version(body, next) == Some(version));
        let is_part = body.is::<Dim>(user) || (is_small_read(body, user) && body.operands(user)[0] == version);
        is_part || next.is_some_and(|&next| is_only_looked_into(body, next, depth - 1))
    })
}
