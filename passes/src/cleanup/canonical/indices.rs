//! Index expressions and sizes.
//!
//! Constants and sums move into the offsets, indices and bounds that use them. Lists of sizes stay as they are, since
//! they decide types.

use terrace_core::{Affine, Body, Op, OpType, Patterns, Rewriter, Rewritten, Value};
use terrace_dialects::{buffer, graph, index, scan, shape};

use super::windows::room;
use crate::support::replace_by_index;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(expand_index::<graph::Extract>).add(expand_index::<graph::Insert>);
    patterns.add(expand_index::<buffer::Load>).add(expand_index::<buffer::Store>).add(expand_index::<buffer::Flatten>);
    patterns.add(expand_index::<buffer::LoadFirst>).add(expand_index::<buffer::StoreFirst>);
    patterns.add(expand_index::<scan::For>);
    patterns.add(|op: graph::Slice, r| expand_offsets(op.op(), op.result(r), r));
    patterns.add(|op: graph::Update, r| expand_offsets(op.op(), op.window(r), r));
    patterns.add(|op: buffer::Subview, r| expand_offsets(op.op(), op.result(r), r));
    patterns.add(|op: graph::Dim, r| derive_size(op.op(), op.dimension(r), r));
    patterns.add(|op: buffer::Dim, r| derive_size(op.op(), op.dimension(r), r));
}

/// An op's first list of expressions, written out, if that changes it.
fn expanded(body: &Body, op: Op) -> Option<Vec<Affine>> {
    let values = body.state(op).operands(body.info(op).operands.len());
    let changes = values.iter().any(|&value| index::expand(body, &value.into()).as_value() != Some(value));
    changes.then(|| body.index_list(op, 0).iter().map(|expression| index::expand(body, expression)).collect())
}

/// `x[%j]`, where `%j` is `%i + 1`, is `x[%i + 1]`.
fn expand_index<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let list = expanded(r, op.into())?;
    r.set_index_list(op.into(), 0, &list);
    Some(Rewritten)
}

/// The same for the offsets of a window. One that is out of range must stay a run-time error: the verifier would reject
/// it as a constant, even in a branch that is never taken.
fn expand_offsets(op: Op, window: Value, r: &mut Rewriter) -> Option<Rewritten> {
    let offsets = expanded(r, op)?;
    let is_out_of_range = |(offset, room): (&Affine, Option<i64>)| {
        offset.as_constant().zip(room).is_some_and(|(offset, room)| !(0..=room).contains(&offset))
    };
    if r.attribute(op, "clamped").is_none() && offsets.iter().zip(room(r, op, window)).any(is_out_of_range) {
        return None;
    }
    r.set_index_list(op, 0, &offsets);
    Some(Rewritten)
}

/// The size of a dimension is that which it was made with.
fn derive_size(query: Op, dimension: usize, r: &mut Rewriter) -> Option<Rewritten> {
    let source = r.operands(query)[0];
    let size = shape::derived_size(r, source, dimension)?;
    Some(replace_by_index(r, query, &size))
}
