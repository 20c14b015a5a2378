//! Fourier transforms of real and complex tensors, along any axes.

use terrace_core::{Affine, Builder, Result, Scalar, Value, ensure};

use super::complex::Parts;
use super::{convert_like, make_all, narrow, resize_axis, sizes, widen};
use crate::graph::{Fft, Predicate};
use crate::shape::{self, check_dimensions};

/// One of NumPy's transforms. An inverse divides by the length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// `fftn`.
    Forward,
    /// `ifftn`.
    Inverse,
    /// `rfftn`, which keeps the first `n / 2 + 1` frequencies along the last of the axes.
    ForwardHalf,
    /// `irfftn`, which takes that many and gives a real signal.
    InverseHalf,
}

impl Transform {
    /// Transforms along each of some axes. With each goes the length of the signal, to which the input is cut or padded
    /// with zeros. `f16` and `bf16` compute in `f32`.
    pub fn apply(self, b: &mut Builder, input: Parts, axes: &[(usize, Affine)]) -> Result<Parts> {
        let ty = b.ty(input.real);
        ensure!(ty.is_tensor() && ty.element().is_float(), "a Fourier transform needs floats, not {ty}");
        check_dimensions(&Vec::from_iter(axes.iter().map(|axis| axis.0)), ty.rank())?;
        let Some((last, others)) = axes.split_last() else { return Ok(input) };

        // The real signal is at the outer end, so the other axes see only half the spectrum.
        let mut steps = vec![(self, last)];
        steps.extend(others.iter().map(|axis| (if self.is_inverse() { Self::Inverse } else { Self::Forward }, axis)));
        if self == Self::InverseHalf {
            steps.reverse();
        }
        let wide = input.map(b, |b, part| Ok(widen(b, part)))?;
        let output = steps.into_iter().try_fold(wide, |parts, (step, (axis, n))| step.along(b, parts, *axis, n))?;
        output.map(b, |b, part| Ok(convert_like(b, part, input.real)))
    }

    fn is_inverse(self) -> bool {
        matches!(self, Self::Inverse | Self::InverseHalf)
    }

    fn along(self, b: &mut Builder, input: Parts, axis: usize, length: &Affine) -> Result<Parts> {
        if *length != shape::size(b, input.real, axis) {
            sizes::require(b, length, Predicate::Ge, &0.into(), "the length of a Fourier transform is negative")?;
        }
        let (is_inverse, is_half) = (self.is_inverse(), matches!(self, Self::ForwardHalf | Self::InverseHalf));
        let (parts, given_length) = match self {
            Self::ForwardHalf if input.imag.is_some() => {
                let (whole, half) = (Self::Forward.along(b, input, axis, length)?, Fft::half_length(b, length));
                return whole.map(b, |b, part| narrow(b, part, axis, 0, &half));
            }
            Self::InverseHalf => {
                let (half, imag) = (Fft::half_length(b, length), input.imag_or_zero(b));
                (Parts::new(input.real, imag).map(b, |b, part| fitted(b, part, axis, &half))?, vec![length.clone()])
            }
            _ => (input.map(b, |b, part| fitted(b, part, axis, length))?, Vec::new()),
        };
        let results = make_all(b, Fft::state(&parts.values(), &given_length, axis, is_inverse, is_half, is_inverse))?;
        Ok(Parts { real: results[0], imag: results.get(1).copied() })
    }
}

fn fitted(b: &mut Builder, part: Value, axis: usize, size: &Affine) -> Result<Value> {
    if shape::size(b, part, axis) == *size {
        return Ok(part);
    }
    resize_axis(b, part, axis, size, Scalar::int(b.ty(part).element(), 0))
}
