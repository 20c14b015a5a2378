//! Fourier transforms. They take time in `n log n` at any length. For several dimensions, transform along each.

use terrace_core::Affine;
use terrace_dialects::build::complex::Parts;
use terrace_dialects::build::{self, fourier::Transform};
use terrace_dialects::shape;

use super::Array;
use super::trace::op;

impl Array {
    /// The discrete Fourier transform along an axis, of real or complex numbers with parts of `f32` or `f64`.
    #[track_caller]
    pub fn fft(&self, axis: i64) -> Self {
        self.transformed(Transform::Forward, axis, |size| size)
    }

    /// The inverse of [`Self::fft`].
    #[track_caller]
    pub fn ifft(&self, axis: i64) -> Self {
        self.transformed(Transform::Inverse, axis, |size| size)
    }

    /// The first `n / 2 + 1` frequencies of [`Self::fft`], which are all that a real signal of length `n` needs.
    #[track_caller]
    pub fn rfft(&self, axis: i64) -> Self {
        self.transformed(Transform::ForwardHalf, axis, |size| size)
    }

    /// The inverse of [`Self::rfft`]. The spectrum does not tell whether the signal's length `is_odd`.
    #[track_caller]
    pub fn irfft(&self, axis: i64, is_odd: bool) -> Self {
        self.transformed(Transform::InverseHalf, axis, |size| (size - 1) * 2 + i64::from(is_odd))
    }

    #[track_caller]
    fn transformed(&self, transform: Transform, axis: i64, length: impl FnOnce(Affine) -> Affine) -> Self {
        op([self.into()], |b, operands| {
            let ty = b.ty(operands[0]);
            let is_supported = ty.element().to_complex().is_some();
            terrace_core::ensure!(is_supported, "a Fourier transform needs f32, f64 or complex numbers, not {ty}");
            let axis = build::axis(axis, ty.rank())?;
            let (length, input) = (length(shape::size(b, operands[0], axis)), Parts::split(b, operands[0]));
            Ok(transform.apply(b, input, &[(axis, length)])?.join(b))
        })
    }
}
