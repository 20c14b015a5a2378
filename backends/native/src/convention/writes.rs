//! Follows buffers through a function, to find out whether it may write to one whose bytes belong to a shared tensor.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::buffer::{Call, Contract, Store, StoreFirst};
use terrace_dialects::host::Invoke;
use terrace_dialects::kernel::{Download, Mirror};

/// Whether an op may write to `buffer`, through any view, state or result that it can become.
pub(super) fn may_be_written(body: &Body, buffer: Value) -> bool {
    aliases(body, &[buffer]).into_iter().any(|alias| body.users(alias).any(|op| writes(body, op, alias)))
}

/// Whether a user of a buffer on the host writes to it.
pub(super) fn writes(body: &Body, op: Op, buffer: Value) -> bool {
    body.is::<Store>(op)
        || body.is::<StoreFirst>(op)
        || body.cast::<Contract>(op).is_some_and(|op| op.output(body) == buffer)
        || body.cast::<Call>(op).is_some_and(|op| op.outputs(body).contains(&buffer))
        || body.cast::<Download>(op).is_some_and(|op| op.target(body) == buffer)
}

/// Some buffers, and every view, state or result that they can become.
pub(super) fn aliases(body: &Body, buffers: &[Value]) -> FxHashSet<Value> {
    let (mut seen, mut pending) = (FxHashSet::from_iter(buffers.iter().copied()), buffers.to_vec());
    while let Some(alias) = pending.pop() {
        for usage in body.uses(alias) {
            let op = usage.op();
            let receiver = if body.has(op, Traits::TERMINATOR) { body.parent_op(op) } else { Some(op) };
            // What a function returns does not come back as its arguments, and some ops give storage of their own.
            let gives_storage = |op: Op| body.is::<Invoke>(op) || body.is::<Mirror>(op);
            let receiver = receiver.filter(|&receiver| receiver != body.root() && !gives_storage(receiver));
            let aliases = receiver.into_iter().flat_map(|receiver| received(body, receiver, usage.position()));
            pending.extend(aliases.filter(|&value| body.ty(value).is_memref() && seen.insert(value)));
        }
    }
    seen
}

/// What becomes of the operand of `op`, or of a terminator in it, at `position`: a result, and any state of a loop.
fn received(body: &Body, op: Op, position: usize) -> impl Iterator<Item = Value> {
    let results = body.results(op);
    // The states are the last arguments of a region.
    let state = move |&region| {
        let arguments = body.arguments(region);
        arguments[arguments.len().checked_sub(results.len())?..].get(position)
    };
    results.get(position).into_iter().chain(body.blocks(op).iter().filter_map(state)).copied()
}
