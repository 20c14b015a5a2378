//! The two types that the algorithms compute in.

use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::Pod;
use faer::c64;
use faer::traits::ComplexField;

/// A real or complex number.
pub(crate) trait Number:
    ComplexField<Real = f64>
    + Pod
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// How many `f64`s it takes.
    const PARTS: usize;
    const ZERO: Self;
    const ONE: Self;

    /// A real number ignores the imaginary part.
    fn from_parts(re: f64, im: f64) -> Self;
    fn re(self) -> f64;
    fn im(self) -> f64;
    fn modulus(self) -> f64;
    /// The quotient, without needless overflow.
    fn over(self, divisor: Self) -> Self;

    fn from_real(re: f64) -> Self {
        Self::from_parts(re, 0.0)
    }

    fn to_complex(self) -> c64 {
        c64::new(self.re(), self.im())
    }

    fn conjugated(self) -> Self {
        Self::from_parts(self.re(), -self.im())
    }

    fn times(self, factor: f64) -> Self {
        Self::from_parts(self.re() * factor, self.im() * factor)
    }

    /// `|re| + |im|`, by which LAPACK chooses pivots.
    fn taxicab(self) -> f64 {
        if Self::IS_REAL { self.re().abs() } else { self.re().abs() + self.im().abs() }
    }

    fn modulus_squared(self) -> f64 {
        (self * self.conjugated()).re()
    }
}

impl Number for f64 {
    const PARTS: usize = 1;
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    fn from_parts(re: f64, _: f64) -> Self {
        re
    }

    #[inline]
    fn re(self) -> f64 {
        self
    }

    fn im(self) -> f64 {
        0.0
    }

    fn modulus(self) -> f64 {
        self.abs()
    }

    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl Number for c64 {
    const PARTS: usize = 2;
    const ZERO: Self = Self::new(0.0, 0.0);
    const ONE: Self = Self::new(1.0, 0.0);

    fn from_parts(re: f64, im: f64) -> Self {
        Self::new(re, im)
    }

    #[inline]
    fn re(self) -> f64 {
        self.re
    }

    fn im(self) -> f64 {
        self.im
    }

    fn modulus(self) -> f64 {
        self.re.hypot(self.im)
    }

    fn over(self, divisor: Self) -> Self {
        let scale = unit_scale(divisor.re.abs().max(divisor.im.abs()));
        let divisor = divisor.times(scale);
        (self * divisor.conjugated() / divisor.modulus_squared()).times(scale)
    }
}

/// A power of two that brings a magnitude close to 1. Its reciprocal is a normal number too.
pub(crate) fn unit_scale(magnitude: f64) -> f64 {
    const BIAS: u64 = 1023;
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    let exponent = (magnitude.abs().to_bits() >> FRACTION_BITS).clamp(1, 2 * BIAS - 1);
    f64::from_bits((2 * BIAS - exponent) << FRACTION_BITS)
}

/// The largest magnitude of any part of some numbers, leaving out NaN.
pub(crate) fn largest_part<T: Number>(numbers: &[T]) -> f64 {
    let parts: &[f64] = bytemuck::cast_slice(numbers);
    parts.iter().fold(0.0, |largest, part| if part.abs() > largest { part.abs() } else { largest })
}

/// The Euclidean norm, without needless overflow or underflow.
pub(crate) fn norm<T: Number>(numbers: &[T]) -> f64 {
    let plain = dot(numbers, numbers).re();
    if plain.is_finite() && plain > f64::MIN_POSITIVE / f64::EPSILON {
        return plain.sqrt();
    }
    let scale = unit_scale(largest_part(numbers));
    numbers.iter().map(|x| x.times(scale).modulus_squared()).sum::<f64>().sqrt() / scale
}

/// The sum of `conj(x) * y`.
pub(crate) fn dot<T: Number>(x: &[T], y: &[T]) -> T {
    /// Below this length, choosing among the vector instructions takes longer than the sum. An estimate.
    const SHORT: usize = 16;
    if x.len() < SHORT {
        return x.iter().zip(y).fold(T::ZERO, |sum, (&x, &y)| sum + x.conjugated() * y);
    }
    let (x, y) = (faer::RowRef::from_slice(x), faer::ColRef::from_slice(y));
    faer::linalg::matmul::dot::inner_prod(x, faer::Conj::Yes, y, faer::Conj::No)
}

/// `target -= factor * source`.
pub(crate) fn subtract_multiple<T: Number>(target: &mut [T], factor: T, source: &[T]) {
    target.iter_mut().zip(source).for_each(|(target, &source)| *target -= factor * source);
}

/// The position of the first of the largest magnitudes. NaN never wins.
pub(crate) fn first_largest(magnitudes: impl Iterator<Item = f64>) -> usize {
    magnitudes.enumerate().fold((0, -1.0), |best, next| if next.1 > best.1 { next } else { best }).0
}
