//! Tensors seen as stacks of rows.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Block, Body, Builder, Op, Scalar, Value};
use terrace_dialects::graph::{Broadcast, Reshape, Reverse, Slice, Update};
use terrace_dialects::scan::{Access, Editor, Parts, Scan, Sequence};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use crate::cleanup::given_sizes;
use crate::support::filled;

/// A list with one more entry at its front.
pub(super) fn prepend<T: Clone>(first: impl Into<T>, rest: &[T]) -> Vec<T> {
    std::iter::once(first.into()).chain(rest.iter().cloned()).collect()
}

/// The offsets of the row at `position` in a tensor of rank `rank`.
pub(crate) fn row_offsets(position: Affine, rank: usize) -> Vec<Affine> {
    prepend(position, &vec![0.into(); rank - 1])
}

/// The first op of a block that uses each value, itself or in its regions. Rows that are made there hold registers briefly.
pub(super) fn first_users(body: &Body, block: Block) -> FxHashMap<Value, Op> {
    let mut users = FxHashMap::default();
    for op in body.op_list(block).into_iter().rev() {
        users.extend(body.inputs(op).map(|value| (value, op)));
    }
    users
}

/// The row at a position, which must be in range.
pub(crate) fn read_row(b: &mut Builder, stacked: Value, position: Affine) -> Value {
    let sizes = shape::sizes(b, stacked);
    if sizes[0] == 0 {
        // This never runs, and a slice of it would not verify.
        let element = b.ty(stacked).element();
        return Empty::of(b, &sizes[1..], element);
    }
    let window = Slice::window(b, stacked, &row_offsets(position, sizes.len()), &prepend(1, &sizes[1..]));
    Reshape::build(b, window, &sizes[1..])
}

/// Replaces the row at a position, which must be in range.
pub(super) fn write_row(b: &mut Builder, stacked: Value, position: Affine, row: Value) -> Value {
    let window = as_stack(b, row);
    let offsets = row_offsets(position, b.ty(stacked).rank());
    Update::place(b, stacked, window, &offsets)
}

/// The stack of just one row.
pub(super) fn as_stack(b: &mut Builder, row: Value) -> Value {
    let sizes = prepend(1, &shape::sizes(b, row));
    Reshape::build(b, row, &sizes)
}

/// `count` rows from `first` on, which must be in range.
pub(crate) fn take_rows(b: &mut Builder, stacked: Value, first: Affine, count: Affine) -> Value {
    let sizes = shape::sizes(b, stacked);
    Slice::window(b, stacked, &row_offsets(first, sizes.len()), &prepend(count, &sizes[1..]))
}

/// The results of a scan that takes no steps.
pub(super) fn results_of_no_steps(b: &mut Builder, parts: &Parts) -> Vec<Value> {
    let mut results: Vec<_> = parts.states.iter().map(|state| state.initial).collect();
    for trace in &parts.traces {
        let ty = b.ty(trace.result);
        let length: Affine = if ty.shape()[0].is_dynamic() { b.index(0).into() } else { 0.into() };
        results.push(filled(b, Scalar::int(ty.element(), 0), &prepend(length, &trace.row_shape)));
    }
    results
}

/// `lhs - rhs`, if it is a constant. Queries for the same size cancel.
pub(super) fn difference(body: &Body, lhs: &Affine, rhs: &Affine) -> Option<i64> {
    let difference = lhs.clone() - rhs;
    let first_like = |value: Value| {
        let query = shape::queried(body, value)?;
        difference.terms().iter().map(|term| term.0).find(|&other| shape::queried(body, other) == Some(query))
    };
    difference.substitute(|value| first_like(value).unwrap_or(value).into()).as_constant()
}

/// Whether a tensor is known to have at least `count` rows. Unlike [`shape::size`] it makes no ops, so a pattern may ask.
pub(super) fn has_rows(body: &Body, stacked: Value, count: &Affine) -> bool {
    if let [(size, 1)] = *count.terms()
        && shape::queried(body, size) == Some((stacked, 0))
    {
        return count.constant() <= 0;
    }
    let rows = body.ty(stacked).shape()[0].get().map(Affine::from).or_else(|| declared_rows(body, stacked));
    rows.and_then(|rows| difference(body, &rows, count)).is_some_and(|spare| spare >= 0)
}

/// Whether a sequence is known to have the rows for a scan's steps. If not, it may end the scan or make it fail.
pub(crate) fn is_long_enough(body: &Body, sequence: &Sequence, steps: Option<&Affine>) -> bool {
    steps.is_some_and(|steps| has_rows(body, sequence.source, &(steps.clone() + sequence.access.margin())))
}

/// The number of rows that the op which makes a tensor is told to give it.
fn declared_rows(body: &Body, stacked: Value) -> Option<Affine> {
    if let Some(scan) = body.producer::<Scan>(stacked) {
        let is_whole_trace = body.position(stacked) >= scan.initial(body).len() && scan.next(body).stop(body).is_none();
        return scan.steps(body).pop().filter(|_| is_whole_trace);
    }
    given_sizes(body, body.definer(stacked)?)?.into_iter().next()
}

/// The same rows in the opposite order, if `wanted`.
pub(super) fn reverse_if(b: &mut Builder, wanted: bool, stacked: Value) -> Value {
    if wanted { Reverse::build(b, stacked, [0]) } else { stacked }
}

/// `count` copies of a scalar or tensor.
pub(super) fn repeat(b: &mut Builder, row: Value, count: &Affine) -> Value {
    let sizes = prepend(count, &shape::sizes(b, row));
    Broadcast::build(b, row, &sizes, Vec::from_iter(1..sizes.len()))
}

/// The rows that one tap of a sequence gets in `count` steps, stacked as a trace that goes `backward` or not would.
pub(crate) fn tapped_rows(b: &mut Builder, sequence: &Sequence, tap: usize, count: &Affine, backward: bool) -> Value {
    let (source, skipped) = (sequence.source, sequence.access.skipped_rows()[tap]);
    let mut sizes = shape::sizes(b, source);
    let length = std::mem::replace(&mut sizes[0], count.clone());
    let first = if sequence.access.backward { length.clone() - count - skipped } else { skipped.into() };
    let is_whole = length.dim() == count.dim() && difference(b, &length, count) == Some(0);
    // With no steps a sequence may lack the rows that a tap skips.
    let clamped = skipped > 0 && count.as_constant().is_none_or(|count| count == 0);
    let window = match is_whole {
        true => source,
        false => Slice::build(b, source, &row_offsets(first, sizes.len()), &sizes, vec![1; sizes.len()], clamped),
    };
    reverse_if(b, sequence.access.backward != backward, window)
}

/// Whether a scan is certain to find its sequences long enough, and its states and rows of the right shape.
pub(super) fn passes_its_checks(body: &Body, parts: &Parts) -> bool {
    let has_its_rows = |sequence| is_long_enough(body, sequence, parts.steps.as_ref());
    let mut given = parts.states.iter().map(|state| state.next).chain(parts.traces.iter().map(|trace| trace.row));
    parts.sequences.iter().all(has_its_rows) && given.all(|value| body.ty(value).is_static())
}

/// Adds a state whose result is the number of steps taken, and returns that.
pub(crate) fn add_step_counter(b: &mut Builder, editor: &mut Editor) -> Value {
    let none = b.index(0);
    let taken = index::value(&mut editor.inside(b), &(Affine::from(editor.parts.step) + 1));
    let counter = editor.add_state(b, none, Access::default());
    counter.next = taken;
    counter.result
}
