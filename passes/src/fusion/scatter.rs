//! Turns a scatter into loops over its batch, for `decompose`.
//!
//! A *row* is the part of a window along the dimensions that no index moves it in. It is updated by one structured op, which
//! vectorizes. Where a window is one element thick a branch skips it if it is out of range. Along any other dimension a loop
//! covers what is in range.

use terrace_core::{Affine, Builder, Element, Result, Rewritten, Value};
use terrace_dialects::graph::{self, Extract, Function, Insert, Predicate, Scatter, Update};
use terrace_dialects::{index, shape};

use crate::support::{all_of, loop_nest, own_point, tabulate, when};

/// Which rows are updated at once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rows {
    /// The loops then have derivatives.
    None,
    Static,
    All,
}

pub(crate) fn lower(scatter: Scatter, b: &mut Builder, rows: Rows) -> Result<Rewritten> {
    let (targets, updates, axes) = (scatter.targets(b), scatter.updates(b), scatter.axes(b));
    let (sizes, mut batch) = (shape::sizes(b, targets[0]), shape::sizes(b, updates[0]));
    if sizes.iter().chain(&batch).any(|size| *size == 0) {
        // No update has a place, and the ops that would make one could not be built.
        return Ok(b.replace(scatter, targets));
    }
    let window = batch.split_off(batch.len() - sizes.len());
    let in_row = |d: usize| {
        let is_static = window[d].as_constant().and(sizes[d].as_constant()).is_some();
        let is_whole = !axes.contains(&d) && (rows == Rows::All || (rows == Rows::Static && is_static));
        if is_whole { index::min(b, &window[d], &sizes[d]) } else { 1.into() }
    };
    let row: Vec<_> = (0..sizes.len()).map(in_row).collect();
    let batch_bounds: Vec<_> = batch.into_iter().map(|size| [0.into(), size]).collect();
    let results = loop_nest(b, &batch_bounds, &[], &targets, &mut |b, position, state| {
        let (mut starts, mut is_inside) = (vec![Affine::default(); sizes.len()], None);
        let mut counts: Vec<_> = row.iter().map(|size| (*size != 1).then(|| [0.into(), 1.into()])).collect();
        for (indices, &d) in scatter.indices(b).into_iter().zip(&axes) {
            let start = Extract::build(b, indices, position);
            let start = index::from_integer(b, start).into();
            if window[d] == 1 {
                let [start, size] = [start, sizes[d].clone()].map(|bound| index::value(b, &bound));
                (starts[d], counts[d]) = (start.into(), Some([0.into(), 1.into()]));
                // A negative start is then a huge one.
                let unsigned = [start, size].map(|bound| graph::convert(b, bound, Element::U64));
                let fits = graph::apply(b, Function::Compare(Predicate::Lt), &unsigned);
                is_inside = all_of(b, [is_inside, Some(fits)]);
            } else {
                // A window that starts further out is skipped just the same, and this way nothing below overflows.
                let start = index::min(b, &start, &sizes[d]);
                starts[d] = index::max(b, &start, &(window[d].clone() * -1));
            }
        }
        let in_range = |(d, known): (usize, Option<[Affine; 2]>)| {
            known.unwrap_or_else(|| {
                let first = index::max(b, &(starts[d].clone() * -1), &0.into());
                [first, index::min(b, &(sizes[d].clone() - &starts[d]), &window[d])]
            })
        };
        let bounds: Vec<_> = counts.into_iter().enumerate().map(in_range).collect();
        when(b, is_inside, state, |b| {
            loop_nest(b, &bounds, &[], state, &mut |b, offset, state| {
                let place = sum(&starts, offset);
                update_row(b, state, &place, &row, |b, within| {
                    let (old, new) = (sum(&place, within), [position, &sum(offset, within)].concat());
                    let sources =
                        state.iter().map(|&target| (target, &old)).chain(updates.iter().map(|&it| (it, &new)));
                    let operands: Vec<_> = sources.map(|(tensor, index)| Extract::build(b, tensor, index)).collect();
                    b.clone_block(scatter.combiner(b), &operands)
                })
            })
        })
    });
    Ok(b.replace(scatter, results))
}

fn sum(index: &[Affine], offset: &[Affine]) -> Vec<Affine> {
    index.iter().zip(offset).map(|(i, step)| i.clone() + step).collect()
}

/// The targets, with the elements that `combine` gives for each index in the row at `place`.
fn update_row(
    b: &mut Builder,
    targets: &[Value],
    place: &[Affine],
    row: &[Affine],
    combine: impl Fn(&mut Builder, &[Affine]) -> Vec<Value>,
) -> Vec<Value> {
    if row.iter().all(|size| *size == 1) {
        let combined = combine(b, &vec![0.into(); row.len()]);
        return targets
            .iter()
            .zip(combined)
            .map(|(&target, element)| Insert::build(b, target, element, place))
            .collect();
    }
    let rows = tabulate(b, row, |b, within| combine(b, &own_point(within, row)));
    targets.iter().zip(rows).map(|(&target, row)| Update::place(b, target, row, place)).collect()
}
