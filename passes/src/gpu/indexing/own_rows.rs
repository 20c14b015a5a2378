//! Scatters in one launch where few entries can meet in a row. A thread takes such entries in order, for one column.
//!
//! Under `vmap`, or as in `x.at[arange(n), labels]`, some of the indices count along a dimension of the batch. Entries
//! at different positions along that one have different rows.

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Element, Op, Value};
use terrace_dialects::buffer::{Alloc, Dim, Load, Scatter, Store};
use terrace_dialects::graph::{Convert, Predicate};
use terrace_dialects::scan::For;
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::updates::Updates;
use super::{MAX_SERIAL, load_each, store_each};
use crate::Writes;
use crate::cleanup::effects::root;
use crate::cost::points;
use crate::gpu::grid::launch_threads;
use crate::gpu::storage::users;
use crate::schedule::nest::delinearize;
use crate::support::only_if;

/// The dimensions of the batch along which a scatter's entries have different rows.
pub(super) fn dimensions(body: &Body, scatter: Scatter) -> Vec<usize> {
    let (indices, updates) = (scatter.indices(body), body.ty(scatter.updates(body)[0]));
    let window = &updates.shape()[body.ty(indices[0]).rank()..];
    let thin = indices.iter().zip(scatter.axes(body)).filter(|&(_, axis)| window[axis] == 1);
    thin.filter_map(|(&indices, _)| counted_dimension(body, indices)).collect()
}

/// The dimension along which a buffer's elements are their own positions, if the one store that fills it shows that.
fn counted_dimension(body: &Body, buffer: Value) -> Option<usize> {
    body.producer::<Alloc>(buffer)?;
    let only_reads = |op: Op| match Writes::of(body, op) {
        Some(written) => written.iter().all(|&it| root(body, it) != buffer),
        None => body.is::<Load>(op) || body.is::<Dim>(op),
    };
    let writers = Vec::from_iter(users(body, buffer).into_iter().filter(|&op| !only_reads(op)));
    let &[writer] = &writers[..] else { return None };
    let store = body.cast::<Store>(writer).filter(|store| store.buffer(body) == buffer)?;
    body.cast::<Nest>(body.parent_op(writer)?)?;

    // No conversion on the way may wrap around.
    let (mut position, mut bits) = (store.value(body), u64::BITS);
    while let Some(convert) = body.producer::<Convert>(position) {
        let element = body.ty(position).element();
        bits = bits.min(if element.is_integer() && element != Element::I1 { element.bits() } else { 1 });
        position = convert.operand(body);
    }
    let dimension = store.index(body).iter().position(|i| i.as_value() == Some(position))?;
    let size = body.ty(buffer).shape()[dimension].get().unwrap_or(i64::MAX);
    (i128::from(size) <= 1 << (bits - 1)).then_some(dimension)
}

/// Returns whether the scatter is such. `apart` are its [`dimensions`].
pub(super) fn launch(b: &mut Builder, updates: &Updates, apart: &[usize], target: &Target) -> bool {
    let sizes = &updates.entry_sizes;
    let mut meeting = shape::other_dimensions(apart, sizes.len());
    // The entries of one window have different rows too.
    if meeting.iter().all(|&d| d >= updates.batch_rank() || sizes[d] == 1) {
        meeting.clear();
    }
    let serial_sizes = shape::pick(sizes, &meeting);
    let Some(steps) = points(&serial_sizes).filter(|&steps| steps <= MAX_SERIAL) else { return false };

    let shared = shape::other_dimensions(&meeting, sizes.len());
    let thread_sizes = [shape::pick(sizes, &shared), vec![updates.columns.clone()]].concat();
    let (count, order) = (index::product(b, &thread_sizes), shape::inverse(&[shared, meeting].concat()));
    launch_threads(b, target, &count, |b, number, is_inside| {
        only_if(b, is_inside, |b| {
            let mut own = delinearize(b, &number, &thread_sizes);
            let column = own.pop().expect("the columns come last");
            For::with(b, [0.into(), steps.into()], 1, &[], |b, step, _| {
                let position = shape::pick(&[own, delinearize(b, &step.into(), &serial_sizes)].concat(), &order);
                let entry = position
                    .iter()
                    .zip(sizes)
                    .fold(Affine::default(), |entry, (i, size)| index::mul(b, &entry, size) + i);
                update(b, updates, &entry, &column);
                Vec::new()
            });
        });
    });
    true
}

fn update(b: &mut Builder, updates: &Updates, entry: &Affine, column: &Affine) {
    let (row, values) = (updates.row(b, entry).into(), updates.values(b, entry, column));
    let is_inside = index::compare(b, Predicate::Lt, &row, &updates.rows);
    only_if(b, Some(is_inside), |b| {
        let place = updates.place(b, &row, column);
        let old = load_each(b, &updates.targets, &place);
        let new = b.clone_block(updates.combiner, &[old, values].concat());
        store_each(b, &new, &updates.targets, &place);
    });
}
