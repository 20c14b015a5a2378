//! Tensors seen as stacks of rows.

use terrace_core::{Affine, Body, Builder, Scalar, Value};
use terrace_dialects::graph::{self, Broadcast, Reshape, Slice, Update};
use terrace_dialects::scan::{Parts, Scan};
use terrace_dialects::shape;
use terrace_dialects::structured::Empty;

/// A list with one more entry at its front.
pub(super) fn prepend<T: Clone>(first: impl Into<T>, rest: &[T]) -> Vec<T> {
    std::iter::once(first.into()).chain(rest.iter().cloned()).collect()
}

/// The offsets of the row at `position` in a tensor of rank `rank`.
pub(super) fn row_offsets(position: Affine, rank: usize) -> Vec<Affine> {
    prepend(position, &vec![0.into(); rank - 1])
}

/// The row at a position, which must be in range.
pub(super) fn read_row(b: &mut Builder, stacked: Value, position: Affine) -> Value {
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
pub(super) fn take_rows(b: &mut Builder, stacked: Value, first: Affine, count: Affine) -> Value {
    let sizes = shape::sizes(b, stacked);
    Slice::window(b, stacked, &row_offsets(first, sizes.len()), &prepend(count, &sizes[1..]))
}

/// The results of a scan that takes no steps.
pub(super) fn results_of_no_steps(b: &mut Builder, parts: &Parts) -> Vec<Value> {
    let mut results: Vec<_> = parts.states.iter().map(|state| state.initial).collect();
    for trace in &parts.traces {
        let ty = b.ty(trace.result);
        let length: Affine = if ty.shape()[0].is_dynamic() { b.index(0).into() } else { 0.into() };
        let zero = b.constant(Scalar::int(ty.element(), 0));
        results.push(Broadcast::fill(b, zero, &prepend(length, &trace.row_shape)));
    }
    results
}

/// The value and the dimension whose size a value is, if it asks for one.
pub(super) fn queried_dimension(body: &Body, size: Value) -> Option<(Value, usize)> {
    body.producer::<graph::Dim>(size).map(|query| (query.source(body), query.dimension(body)))
}

/// `lhs - rhs`, if it is a constant. Queries for the same size cancel.
pub(super) fn difference(body: &Body, lhs: &Affine, rhs: &Affine) -> Option<i64> {
    let difference = lhs.clone() - rhs;
    let first_like = |value: Value| {
        let query = queried_dimension(body, value)?;
        difference.terms().iter().map(|term| term.0).find(|&other| queried_dimension(body, other) == Some(query))
    };
    difference.substitute(|value| first_like(value).unwrap_or(value).into()).as_constant()
}

/// Whether a tensor is known to have at least `count` rows. Unlike [`shape::size`] it makes no ops, so a pattern may ask.
pub(super) fn has_rows(body: &Body, stacked: Value, count: &Affine) -> bool {
    if let [(size, 1)] = *count.terms()
        && queried_dimension(body, size) == Some((stacked, 0))
    {
        return count.constant() <= 0;
    }
    let rows = body.ty(stacked).shape()[0].get().map(Affine::from).or_else(|| declared_rows(body, stacked));
    rows.and_then(|rows| difference(body, &rows, count)).is_some_and(|spare| spare >= 0)
}

/// The number of rows that the op which makes a tensor is told to give it.
fn declared_rows(body: &Body, stacked: Value) -> Option<Affine> {
    if let Some(scan) = body.producer::<Scan>(stacked) {
        let is_whole_trace = body.position(stacked) >= scan.initial(body).len() && scan.next(body).stop(body).is_none();
        return scan.steps(body).pop().filter(|_| is_whole_trace);
    }
    let sizes = (body.producer::<Broadcast>(stacked).map(|op| op.sizes(body)))
        .or_else(|| body.producer::<Slice>(stacked).map(|op| op.sizes(body)))
        .or_else(|| body.producer::<Reshape>(stacked).map(|op| op.sizes(body)));
    sizes?.into_iter().next()
}
