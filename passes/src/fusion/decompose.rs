//! Rewrites the graph ops that have no formula for their elements into ops that do, updates and loops.
//!
//! - `pad` and `concatenate` become updates of an empty tensor, so that their inputs can be computed in place.
//! - `scatter` becomes loops that read and insert elements.
//! - Contractions and convolutions of `f16` and `bf16` are made in `f32`.
//!
//! It is always legal, once the checks are explicit.

use terrace_core::{Affine, Body, Builder, Conversion, Element, Op, Result, Rewriter, Rewritten, Type, Value};
use terrace_dialects::graph::{
    self, Broadcast, Concatenate, Contract, Convolution, Extract, Insert, Pad, Scatter, Update,
};
use terrace_dialects::scan::For;
use terrace_dialects::structured::{Empty, Space};
use terrace_dialects::{index, shape};

use crate::{Options, Pass, PassOption};

/// The most dynamic sizes that an offset spells out. Beyond that it builds on an earlier offset.
const MAX_TERMS: usize = 4;

pub(super) static DECOMPOSE: Pass =
    Pass::on_functions("decompose", "Rewrites pads, concatenations and scatters as updates", run).with_options(&[
        PassOption::flag("whole-rows", false, "Whether a scatter updates each row of a window at once, for a GPU"),
    ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let is_half_product = |body: &Body, op| {
        (body.is::<Contract>(op) || body.is::<Convolution>(op)) && body.ty(body.result(op)).element().is_half()
    };
    Conversion::new(|body, op| {
        body.is::<Pad>(op) || body.is::<Concatenate>(op) || body.is::<Scatter>(op) || is_half_product(body, op)
    })
    .lower(pad)
    .lower(concatenate)
    .lower(|op, b| scatter_by(op, b, options.flag("whole-rows")))
    .otherwise(widen_product)
    .apply(body)
}

fn pad(pad: Pad, b: &mut Rewriter) -> Result<Rewritten> {
    let (input, fill, low, high) = (pad.input(b), pad.fill(b), pad.low(b), pad.high(b));
    let (sizes, strides) =
        (shape::sizes(b, pad.result(b)), pad.interior(b).iter().map(|gap| gap + 1).collect::<Vec<_>>());
    let has_gaps = strides.iter().any(|&stride| stride > 1);
    let whole = if has_gaps { Broadcast::fill(b, fill, &sizes) } else { Empty::of(b, &sizes, b.ty(input).element()) };
    let mut padded = Update::build(b, whole, input, &index::constants(&low), strides, false);

    // Each border spans the input along the dimensions before its own, and the whole along those after.
    let (mut offsets, mut extents) = (vec![Affine::default(); sizes.len()], sizes.clone());
    for d in (0..sizes.len()).filter(|_| !has_gaps) {
        for (offset, width) in [(0.into(), low[d]), (sizes[d].clone() - high[d], high[d])] {
            if width > 0 {
                (offsets[d], extents[d]) = (offset, width.into());
                let border = Broadcast::fill(b, fill, &extents);
                padded = Update::place(b, padded, border, &offsets);
            }
        }
        (offsets[d], extents[d]) = (low[d].into(), shape::size(b, input, d));
    }
    Ok(b.replace(pad, [padded]))
}

fn concatenate(concatenate: Concatenate, b: &mut Rewriter) -> Result<Rewritten> {
    let (inputs, result, d) = (concatenate.inputs(b), concatenate.result(b), concatenate.dimension(b));
    let ty = b.ty(result);
    let mut starts = vec![Affine::default()];
    for (position, &input) in inputs.iter().enumerate() {
        let end = shape::size(b, input, d) + &starts[position];
        starts.push(if end.terms().len() > MAX_TERMS { index::value(b, &end).into() } else { end });
    }
    let size = |other| if other == d { starts[inputs.len()].clone() } else { shape::size(b, result, other) };
    let sizes: Vec<_> = (0..ty.rank()).map(size).collect();
    let (mut joined, mut offsets) = (Empty::of(b, &sizes, ty.element()), vec![Affine::default(); sizes.len()]);
    for (input, start) in inputs.into_iter().zip(starts) {
        offsets[d] = start;
        joined = Update::place(b, joined, input, &offsets);
    }
    Ok(b.replace(concatenate, [joined]))
}

type Step<'a> = dyn FnMut(&mut Builder, &[Affine], &[Value]) -> Vec<Value> + 'a;

/// Nested loops, one for each pair of bounds, around `step`.
pub(crate) fn loop_nest(
    b: &mut Builder,
    bounds: &[[Affine; 2]],
    outer: &[Affine],
    state: &[Value],
    step: &mut Step,
) -> Vec<Value> {
    let Some((first, rest)) = bounds.split_first() else { return step(b, outer, state) };
    For::with(b, first.clone(), 1, state, |b, position, state| {
        loop_nest(b, rest, &[outer, &[position.into()]].concat(), state, step)
    })
}

pub(crate) fn scatter(scatter: Scatter, b: &mut Rewriter) -> Result<Rewritten> {
    scatter_by(scatter, b, false)
}

fn scatter_by(scatter: Scatter, b: &mut Rewriter, whole_rows: bool) -> Result<Rewritten> {
    let (targets, indices, updates) = (scatter.targets(b), scatter.indices(b), scatter.updates(b));
    let (sizes, mut batch) = (shape::sizes(b, targets[0]), shape::sizes(b, updates[0]));
    let window = batch.split_off(batch.len() - sizes.len());
    // A row is the part of a window along the dimensions that no index moves it in.
    let in_row = |d: usize| match whole_rows && !scatter.axes(b).contains(&d) {
        true => index::min(b, &window[d], &sizes[d]),
        false => 1.into(),
    };
    let row: Vec<_> = (0..sizes.len()).map(in_row).collect();
    let batch_bounds: Vec<_> = batch.into_iter().map(|size| [0.into(), size]).collect();
    let results = loop_nest(b, &batch_bounds, &[], &targets, &mut |b, position, state| {
        let mut starts = vec![Affine::default(); sizes.len()];
        for (&indices, axis) in indices.iter().zip(scatter.axes(b)) {
            let start = Extract::build(b, indices, position);
            let start = index::from_integer(b, start).into();
            // A window that starts further out is skipped just the same, and this way nothing below overflows.
            let start = index::min(b, &start, &sizes[axis]);
            starts[axis] = index::max(b, &start, &(window[axis].clone() * -1));
        }
        let in_range = |d: usize| {
            if row[d] != 1 {
                return [0.into(), 1.into()];
            }
            [
                index::max(b, &(starts[d].clone() * -1), &0.into()),
                index::min(b, &(sizes[d].clone() - &starts[d]), &window[d]),
            ]
        };
        let window_bounds: Vec<_> = (0..sizes.len()).map(in_range).collect();
        loop_nest(b, &window_bounds, &[], state, &mut |b, offset, state| {
            let place: Vec<_> = starts.iter().zip(offset).map(|(start, offset)| start.clone() + offset).collect();
            let combine = |b: &mut Builder, within: &[Affine]| {
                let moved =
                    |index: &[Affine]| Vec::from_iter(index.iter().zip(within).map(|(i, step)| i.clone() + step));
                let mut operands: Vec<_> =
                    state.iter().map(|&target| Extract::build(b, target, &moved(&place))).collect();
                operands.extend(
                    updates.iter().map(|&update| Extract::build(b, update, &[position, &moved(offset)].concat())),
                );
                b.clone_block(scatter.combiner(b), &operands)
            };
            if row.iter().all(|size| *size == 1) {
                let combined = combine(b, &vec![0.into(); row.len()]);
                return state
                    .iter()
                    .zip(combined)
                    .map(|(&target, element)| Insert::build(b, target, element, &place))
                    .collect();
            }
            let region = b.region(&vec![Type::index(); row.len()], |b, within| {
                let within = within.iter().zip(&row).map(|(&i, size)| if *size == 1 { 0.into() } else { i.into() });
                let combined = combine(b, &Vec::from_iter(within));
                graph::Yield::build(b, &combined);
            });
            let rows = b.create(Space::parallel(row.clone(), region).generate());
            state
                .iter()
                .zip(b.results(rows).to_vec())
                .map(|(&target, row)| Update::place(b, target, row, &place))
                .collect()
        })
    });
    Ok(b.replace(scatter, results))
}

fn widen_product(op: Op, b: &mut Rewriter) -> Result<Rewritten> {
    let mut wide = b.state(op).clone();
    wide.operands_mut().iter_mut().for_each(|operand| *operand = graph::convert(b, *operand, Element::F32));
    let (wide, element) = (b.create(wide), b.ty(b.result(op)).element());
    let narrowed = graph::convert(b, b.result(wide), element);
    Ok(b.replace(op, [narrowed]))
}
