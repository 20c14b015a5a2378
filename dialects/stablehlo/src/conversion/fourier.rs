//! The rule for the Fourier transform.

use terrace_core::{Affine, Builder, Result, Value};
use terrace_dialects::build::complex::Parts;
use terrace_dialects::build::fourier::Transform;
use terrace_dialects::build::{with_sizes, zeros};
use terrace_dialects::shape;

use super::convert::rules;
use crate::ops::{Fft, FftType};

rules! {
    Fft => fft,
}

fn fft(op: Fft, b: &mut Builder) -> Result<Value> {
    let (operand, kind, lengths) = (op.operand(b), op.fft_type(b), op.fft_length(b));
    let mut sizes = shape::sizes(b, operand);
    let (first, last) = (sizes.len() - lengths.len(), sizes.len() - 1);
    sizes.splice(first.., lengths.iter().map(|&length| length.into()));
    let axes: Vec<(usize, Affine)> = sizes.iter().cloned().enumerate().skip(first).collect();

    // Here half the spectrum of an empty signal is empty too.
    let last_length = lengths[last - first];
    if last_length == 0 {
        return zeros(b, b.ty(op.result(b)).element(), &sizes);
    }
    let transform = match kind {
        FftType::Forward => Transform::Forward,
        FftType::Inverse => Transform::Inverse,
        FftType::RealForward => Transform::ForwardHalf,
        FftType::RealInverse => {
            sizes[last] = (last_length / 2 + 1).into();
            Transform::InverseHalf
        }
    };
    let input = Parts::split(b, operand).map(b, |b, part| with_sizes(b, part, &sizes))?;
    Ok(transform.apply(b, input, &axes)?.join(b))
}
