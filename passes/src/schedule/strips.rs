//! Cuts a large nest into strips that run one after another, for `call-math`. Every reduction keeps its order.

use terrace_core::{Affine, Body, Builder, Value};
use terrace_dialects::buffer::{Load, Store, Subview};
use terrace_dialects::scan::For;
use terrace_dialects::structured::{Nest, Space};
use terrace_dialects::{index, shape};

use super::tile::{divisor_near, estimate};
use super::{nest, split};
use crate::fusion::loop_nest;

/// The points in a strip. What passes between its nests stays in the L1 cache.
const STRIP: i64 = 1024;

/// A nest of up to this many points is not worth a loop around it.
const WHOLE: i64 = 2 * STRIP;

/// The fewest results in a row that are worth accumulating in memory.
const MIN_ROW: i64 = 32;

/// A nest of few points. Of its sizes only the first that is not 1 may be dynamic.
pub(super) struct Strip {
    pub(super) nest: Nest,
    /// The most that each size can be.
    pub(super) limits: Vec<i64>,
}

/// Puts loops around a nest until it is a strip. If that cannot be done, it may still have got some.
pub(super) fn cut(body: &mut Body, nest: Nest) -> Option<Strip> {
    let space = nest.space(body);
    let looped: Vec<_> = (0..space.sizes.len()).filter(|&d| space.sizes[d] != 1).collect();
    let mut limits: Vec<_> = space.sizes.iter().map(|size| size.as_constant().unwrap_or(i64::MAX)).collect();
    let count = |limits: &[i64]| limits.iter().copied().fold(1, i64::saturating_mul);
    if count(&limits) <= WHOLE {
        return (count(&limits) > 0).then_some(Strip { nest, limits });
    }

    let (d, is_reduced) = (looped[0], |d: &usize| space.reduced.contains(d));
    if is_reduced(&d) && !looped.iter().all(is_reduced) {
        let row = looped.iter().rev().take_while(|d| !is_reduced(d)).map(|&d| space.sizes[d].clone());
        let inner = (estimate(&Vec::from_iter(row)) >= MIN_ROW).then(|| accumulate_in_memory(body, nest, &space))?;
        return cut(body, inner);
    }
    limits[d] = divisor_near(&space.sizes[d], (STRIP / count(&limits[d + 1..])).max(1), 16);
    repeat(&mut Builder::after(body, nest), nest, &space, d, limits[d]);
    if limits[d] == 1 { cut(body, nest) } else { Some(Strip { nest, limits }) }
}

/// Makes a nest run over `size` positions of its first long dimension at a time.
fn repeat(b: &mut Builder, nest: Nest, space: &Space, d: usize, size: i64) {
    let (outputs, kept) = (nest.outputs(b), space.kept());
    let carried = if kept.contains(&d) { &[] } else { &space.inits[..] };
    let origin = vec![Affine::default(); kept.len()];
    let totals = For::with(b, [0.into(), space.sizes[d].clone()], size, carried, |b, start, totals| {
        let extent = split::piece_size(b, &space.sizes[d], &start.into(), size);
        nest::restrict(b, nest, d, &start.into(), extent.clone());
        if let Some(position) = kept.iter().position(|&kept| kept == d) {
            let (mut offsets, mut sizes) = (origin.clone(), shape::pick(&space.sizes, &kept));
            (offsets[position], sizes[position]) = (start.into(), extent);
            let windows: Vec<_> = outputs.iter().map(|&output| Subview::window(b, output, &offsets, &sizes)).collect();
            b.set_operands(nest.op(), 1, &windows);
        } else {
            b.set_operands(nest.op(), 0, totals);
        }
        b.insert(nest.op());
        outputs.iter().take(totals.len()).map(|&output| Load::element(b, output, &origin)).collect()
    });
    // There may have been no step.
    for (total, &output) in totals.into_iter().zip(&outputs) {
        Store::build(b, total, output, &origin);
    }
}

/// Turns the reduced dimensions into loops around a nest that adds one term to each output, and returns that.
fn accumulate_in_memory(body: &mut Body, nest: Nest, space: &Space) -> Nest {
    let (b, kept) = (&mut Builder::before(body, nest), space.kept());
    let (outputs, sizes) = (nest.outputs(b), shape::pick(&space.sizes, &kept));
    let fill_outputs = |b: &mut Builder, values: &mut dyn FnMut(&mut Builder, &[Affine]) -> Vec<Value>| {
        let region = nest::region(b, kept.len(), |b, index| {
            for (value, &output) in values(b, index).into_iter().zip(&outputs) {
                Store::build(b, value, output, index);
            }
            Vec::new()
        });
        b.create(Space::parallel(sizes.clone(), region).nest(&[]))
    };
    let mut inner = fill_outputs(b, &mut |_, _| space.inits.clone());
    let bounds: Vec<_> = space.reduced.iter().map(|&d| [0.into(), space.sizes[d].clone()]).collect();
    let order = shape::inverse(&[&kept[..], &space.reduced].concat());
    loop_nest(b, &bounds, &[], &[], &mut |b, position, _| {
        inner = fill_outputs(b, &mut |b, index| {
            let point = shape::pick(&[index, position].concat(), &order);
            let point: Vec<_> = point.iter().map(|i| index::value(b, i)).collect();
            let mut operands: Vec<_> = outputs.iter().map(|&output| Load::element(b, output, index)).collect();
            operands.extend(b.clone_block(space.region, &point));
            b.clone_block(space.combiner.expect("a dimension is reduced"), &operands)
        });
        Vec::new()
    });
    b.erase(nest);
    b.cast(inner).expect("it was made as a nest")
}
