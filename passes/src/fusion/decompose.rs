//! Rewrites the graph ops that have no formula for their elements into ops that do, updates and loops.
//!
//! - `pad` and `concatenate` become updates of an empty tensor, so that their inputs can be computed in place.
//! - `scatter` becomes loops that update rows or elements, unless it is to have a GPU's whole grid.
//! - Sums, contractions and convolutions of `f16` and `bf16` are made in `f32`.
//!
//! It is always legal, once the checks are explicit.

use terrace_core::{Affine, Body, Conversion, Element, Op, Result, Rewriter, Rewritten};
use terrace_dialects::graph::{Broadcast, Concatenate, Contract, Convolution, Pad, Scatter, Update};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use super::borders;
use super::scatter::{self, Rows};
use crate::gpu::scatters_on_grid;
use crate::rounding::{in_f32, is_half_sum, widen_sums};
use crate::support::pad_strides;
use crate::{Options, Pass, PassOption};

/// The most dynamic sizes that an offset spells out. Beyond that it builds on an earlier offset. A guard, which keeps a
/// concatenation of many inputs linear.
const MAX_TERMS: usize = 4;

pub(crate) static DECOMPOSE: Pass =
    Pass::on_functions("decompose", "Rewrites pads, concatenations and scatters as updates", run).with_options(&[
        PassOption::flag(
            "dynamic-rows",
            false,
            "Whether a scatter updates a row of dynamic size at once too, for a GPU",
        ),
    ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let is_half_product = |body: &Body, op| {
        (body.is::<Contract>(op) || body.is::<Convolution>(op)) && body.ty(body.result(op)).element().is_half()
    };
    let kept = if options.target().is_gpu { borders::worth_fusing(body) } else { Default::default() };
    Conversion::new(|body, op| {
        ((body.is::<Pad>(op) || body.is::<Concatenate>(op)) && !kept.contains(&op))
            || body.cast::<Scatter>(op).is_some_and(|it| !scatters_on_grid(body, it, options.target()))
            || is_half_product(body, op)
            || is_half_sum(body, op)
    })
    .lower(pad)
    .lower(concatenate)
    .lower(|op, b| scatter::lower(op, b, if options.flag("dynamic-rows") { Rows::All } else { Rows::Static }))
    .otherwise(widen)
    .apply(body)
}

fn pad(pad: Pad, b: &mut Rewriter) -> Result<Rewritten> {
    let (input, fill, low, high) = (pad.input(b), pad.fill(b), pad.low(b), pad.high(b));
    let sizes = shape::sizes(b, pad.result(b));
    let strides = pad_strides(b, pad);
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

fn widen(op: Op, b: &mut Rewriter) -> Result<Rewritten> {
    let results = widen_sums(b, op, Element::F32).unwrap_or_else(|| in_f32(b, op));
    Ok(b.replace(op, results))
}
