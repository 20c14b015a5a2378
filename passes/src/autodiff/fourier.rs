//! The derivatives of the Fourier transform. It is linear, and its transpose is the transform in the other direction.
//!
//! In half a spectrum each frequency also stands for its mirror image, apart from the first and, for an even length,
//! the last. The inverse counts those twice and the forward transform once, so each transpose weighs them.

use terrace_core::{Affine, Builder, Context, Element, OpType, Result, Value};
use terrace_dialects::build::broadcast::in_dimensions;
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::sizes::to_scalar;
use terrace_dialects::build::{make_all, range};
use terrace_dialects::graph::{Broadcast, Fft, Mul};
use terrace_dialects::shape;

use super::{Derivative, Derivatives};

pub(super) fn register(context: &mut Context) {
    let forward = |op, b: &mut Builder, derivatives: &mut Derivatives| forward(Fft::wrap(op), b, derivatives);
    context.attach(Fft::info(), Derivative::new(forward, |op, b, derivatives| reverse(Fft::wrap(op), b, derivatives)));
}

fn forward(op: Fft, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let tangents = Vec::from_iter(op.parts(b).into_iter().map(|part| derivatives.get_or_zeros(b, part)));
    let state = Fft::state(&tangents, &op.length(b), op.dimension(b), op.inverse(b), op.half(b), op.scaled(b));
    let tangents = make_all(b, state)?;
    op.results(b).into_iter().zip(tangents).for_each(|(result, tangent)| derivatives.set(result, tangent));
    Ok(())
}

fn reverse(op: Fft, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (dimension, is_half, gives_real) = (op.dimension(b), op.half(b), op.gives_real(b));
    let mut cotangents = Vec::from_iter(op.results(b).into_iter().map(|result| derivatives.get_or_zeros(b, result)));
    let mut length = Vec::new();
    if is_half && !gives_real {
        length.push(op.signal_length(b));
        weigh(b, &mut cotangents, dimension, &length[0], 0.5)?;
    }
    let mut terms = make_all(b, Fft::state(&cotangents, &length, dimension, !op.inverse(b), is_half, op.scaled(b)))?;
    if gives_real {
        let length = op.signal_length(b);
        weigh(b, &mut terms, dimension, &length, 2.0)?;
    }
    op.parts(b).into_iter().zip(terms).for_each(|(part, term)| derivatives.accumulate(b, part, |_| term));
    Ok(())
}

/// Multiplies those frequencies in the parts of half a spectrum that have a mirror image.
fn weigh(b: &mut Builder, parts: &mut [Value], dimension: usize, length: &Affine, weight: f64) -> Result<()> {
    let (sizes, element) = (shape::sizes(b, parts[0]), b.ty(parts[0]).element());
    let (frequencies, length) = (range(b, &sizes[dimension], Element::I64)?, to_scalar(b, length, Element::I64));
    let length = Broadcast::build(b, length, &sizes[dimension..=dimension], []);
    let weights = formula(b, [frequencies, length], |[k, n]| {
        let is_mirrored = (k.gt(0) & (k * 2).lt(n)).convert(element);
        is_mirrored * (weight - 1.0) + 1.0
    });
    let weights = in_dimensions(b, weights, &sizes, &[dimension])?;
    parts.iter_mut().for_each(|part| *part = Mul::build(b, *part, weights));
    Ok(())
}
