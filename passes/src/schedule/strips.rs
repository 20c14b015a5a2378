//! Cuts a large nest into strips that run one after another, for `call-math`. Every reduction keeps its order, except
//! that a long sum of floats that may be regrouped is made in blocks.

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Value};
use terrace_dialects::buffer::{Alloc, Load, Store};
use terrace_dialects::scan::For;
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::tile::divisor_near;
use super::{nest, split};
use crate::cost::{estimate, machine};
use crate::rounding::{SHORT_CHAIN, Totals};
use crate::support::loop_nest;

/// The fewest results in a row that are worth accumulating in memory. An estimate: fewer would not repay a call of the
/// kernel for each row.
const MIN_ROW: i64 = 32;

/// Strips are cut at multiples of this, which is one step of the runtime's kernels.
const GRANULE: i64 = 16;

/// A nest of few points. Of its sizes only the first that is not 1 may be dynamic.
pub(super) struct Strip {
    pub(super) nest: Nest,
    /// The most that each size can be.
    pub(super) limits: Vec<i64>,
}

/// Puts loops around a nest until it is a strip. If that cannot be done, it may still have got some.
pub(super) fn cut(body: &mut Body, nest: Nest, reassociate: bool, target: &Target) -> Option<Strip> {
    let strip_points = machine::strip_points(target);
    let space = nest.space(body);
    let looped: Vec<_> = (0..space.sizes.len()).filter(|&d| space.sizes[d] != 1).collect();
    let mut limits: Vec<_> = space.sizes.iter().map(|size| size.as_constant().unwrap_or(i64::MAX)).collect();
    let count = |limits: &[i64]| limits.iter().copied().fold(1, i64::saturating_mul);
    // A loop of two strips is not worth having.
    if count(&limits) <= 2 * strip_points {
        return (count(&limits) > 0).then_some(Strip { nest, limits });
    }

    let (d, is_reduced) = (looped[0], |d: &usize| space.reduced.contains(d));
    let sums = nest::regroupable(body, &space, reassociate);
    let sums = sums.as_deref().map(Totals).filter(|totals| totals.has_float_sum(body, &space.inits));
    if is_reduced(&d) && !looped.iter().all(is_reduced) {
        let row = looped.iter().rev().take_while(|d| !is_reduced(d)).map(|&d| space.sizes[d].clone());
        if estimate(&Vec::from_iter(row)) < MIN_ROW {
            return None;
        }
        let terms = shape::pick(&limits, &space.reduced);
        if let Some(totals) = sums.filter(|_| count(&terms) > SHORT_CHAIN) {
            limits[d] = 1;
            let span = (SHORT_CHAIN / count(&shape::pick(&limits, &space.reduced))).max(1);
            repeat_in_blocks(&mut Builder::after(body, nest), nest, d, span, totals);
            if span == 1 {
                return cut(body, nest, reassociate, target);
            }
        }
        let inner = accumulate_in_memory(body, nest);
        return cut(body, inner, reassociate, target);
    }
    limits[d] = divisor_near(&space.sizes[d], (strip_points / count(&limits[d + 1..])).max(1), GRANULE);
    let b = &mut Builder::after(body, nest);
    if is_reduced(&d) {
        repeat_reduced(b, nest, d, limits[d], sums);
    } else {
        repeat_kept(b, nest, d, limits[d]);
    }
    if limits[d] == 1 { cut(body, nest, reassociate, target) } else { Some(Strip { nest, limits }) }
}

/// Moves a nest into a loop, in which it runs over `size` positions of a dimension at a time. `step` takes the loop's
/// state and the first position of the piece. It must insert the nest, and returns the next state.
fn repeat(
    b: &mut Builder,
    nest: Nest,
    (d, size): (usize, i64),
    state: &[Value],
    step: impl FnOnce(&mut Builder, &[Value], Affine) -> Vec<Value>,
) -> Vec<Value> {
    let whole = nest.sizes(b).swap_remove(d);
    For::with(b, [0.into(), whole.clone()], size, state, |b, start, state| {
        let extent = split::piece_size(b, &whole, &start.into(), size);
        nest::restrict(b, nest, d, &start.into(), extent);
        step(b, state, start.into())
    })
}

/// Makes a nest give `size` results along a dimension at a time.
fn repeat_kept(b: &mut Builder, nest: Nest, d: usize, size: i64) {
    repeat(b, nest, (d, size), &[], |b, _, start| {
        let mut offsets = vec![Affine::default(); nest.sizes(b).len()];
        offsets[d] = start;
        nest::restrict_outputs(b, nest, &offsets, |_, _| false);
        b.insert(nest.op());
        Vec::new()
    });
}

/// Makes a nest with single results take `size` positions of a reduced dimension at a time. Each piece carries on from
/// the last, or with `totals` starts afresh and is added to those.
fn repeat_reduced(b: &mut Builder, nest: Nest, d: usize, size: i64, totals: Option<Totals>) {
    let (space, outputs) = (nest.space(b), nest.outputs(b));
    let origin = vec![Affine::default(); space.kept().len()];
    let start = totals.map_or(space.inits.clone(), |totals| totals.start(b, &space.inits));
    let state = repeat(b, nest, (d, size), &start, |b, state, _| {
        let inits = totals.map_or(state.to_vec(), |totals| totals.identities(b, state));
        b.set_operands(nest.op(), 0, &inits);
        b.insert(nest.op());
        let results = load_each(b, &outputs, &origin);
        totals.map_or(results.clone(), |totals| totals.add(b, state, &results))
    });
    // There may have been no step.
    for (total, &output) in state.into_iter().zip(&outputs) {
        Store::build(b, total, output, &origin);
    }
}

/// Makes a nest take `span` positions of a reduced dimension at a time, and adds its results to totals in memory.
fn repeat_in_blocks(b: &mut Builder, nest: Nest, d: usize, span: i64, totals: Totals) {
    let space = nest.space(b);
    let sizes = shape::pick(&space.sizes, &space.kept());
    let alloc = |b: &mut Builder, like: &Value| Alloc::of(b, &sizes, b.ty(*like).element());
    let (start, identities) = (totals.start(b, &space.inits), totals.identities(b, &space.inits));
    let (mut state, results) = (nest.outputs(b), Vec::from_iter(space.inits.iter().map(|init| alloc(b, init))));
    state.extend(start[space.inits.len()..].iter().map(|error| alloc(b, error)));

    fill(b, &state, &sizes, |_, _| start.clone());
    repeat(b, nest, (d, span), &[], |b, _, _| {
        b.set_operands(nest.op(), 0, &identities);
        b.set_operands(nest.op(), 1, &results);
        b.insert(nest.op());
        fill(b, &state, &sizes, |b, index| {
            let [state, results] = [&state, &results].map(|buffers| load_each(b, buffers, index));
            totals.add(b, &state, &results)
        });
        Vec::new()
    });
}

/// Turns the reduced dimensions into loops around a nest that adds one term to each output, and returns that.
fn accumulate_in_memory(body: &mut Body, nest: Nest) -> Nest {
    let space = nest.space(body);
    let (b, kept) = (&mut Builder::before(body, nest), space.kept());
    let (outputs, sizes) = (nest.outputs(b), shape::pick(&space.sizes, &kept));
    let mut inner = fill(b, &outputs, &sizes, |_, _| space.inits.clone());
    let bounds: Vec<_> = space.reduced.iter().map(|&d| [0.into(), space.sizes[d].clone()]).collect();
    let order = shape::inverse(&[&kept[..], &space.reduced].concat());
    loop_nest(b, &bounds, &[], &[], &mut |b, position, _| {
        inner = fill(b, &outputs, &sizes, |b, index| {
            let point = shape::pick(&[index, position].concat(), &order);
            let point: Vec<_> = point.iter().map(|i| index::value(b, i)).collect();
            let mut operands = load_each(b, &outputs, index);
            operands.extend(b.clone_block(space.region, &point));
            b.clone_block(space.combiner.expect("a dimension is reduced"), &operands)
        });
        Vec::new()
    });
    b.erase(nest);
    inner
}

/// A nest that stores in each buffer what `values` gives for each index.
fn fill(
    b: &mut Builder,
    buffers: &[Value],
    sizes: &[Affine],
    values: impl FnOnce(&mut Builder, &[Affine]) -> Vec<Value>,
) -> Nest {
    nest::build(b, sizes, |b, index| {
        for (value, &buffer) in values(b, index).into_iter().zip(buffers) {
            Store::build(b, value, buffer, index);
        }
    })
}

fn load_each(b: &mut Builder, buffers: &[Value], index: &[Affine]) -> Vec<Value> {
    buffers.iter().map(|&buffer| Load::element(b, buffer, index)).collect()
}
