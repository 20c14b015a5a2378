//! The sine and the cosine. Both are `± sin r`, where `r` is the distance from `x` to the function's nearest zero.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2};

use crate::coefficients::{HALF_PI_PIECES, SIN};
use crate::{Arithmetic, Real};

/// The greatest magnitude for which they hold. Beyond it, the pieces of π are too few or too long.
#[inline(always)]
pub fn limit(math: Arithmetic) -> f64 {
    math.pick(6400.0, 1e6)
}

/// `sin(nπ + r)` is `(-1)ⁿ sin r`.
#[inline(always)]
pub fn sin<T: Real>(math: Arithmetic, x: T) -> T {
    let (n, parity) = math.nearest_integer(x, FRAC_1_PI, 0);
    near_zero(math, x, n) * sign(math, x, parity)
}

/// `cos((n - ½)π + r)` is `(-1)ⁿ sin r`.
#[inline(always)]
pub fn cos<T: Real>(math: Arithmetic, x: T) -> T {
    let (n, parity) = math.nearest_integer(x + FRAC_PI_2, FRAC_1_PI, 0);
    // The polynomial may be an ULP short at its peak, and a rotation by zero should change nothing.
    let is_tiny = x.abs().lt(math.pick(2.4e-4, 1e-8));
    let (factor, peak) = (sign(math, x, parity).except(is_tiny, 0.0), x.constant(0.0).except(is_tiny, 1.0));
    math.mul_add(near_zero(math, x, n - 0.5), factor, peak)
}

/// `sin r` for the zero at `half_turns * π`.
#[inline(always)]
fn near_zero<T: Real>(math: Arithmetic, x: T, half_turns: T) -> T {
    math.odd_polynomial(math.remainder(x, half_turns, 2.0, &HALF_PI_PIECES), &SIN)
}

/// -1 if `parity` is odd, and otherwise 1. As a factor it keeps the trip through an integer off the long chain.
#[inline(always)]
fn sign<T: Real>(math: Arithmetic, like: T, parity: T::Bits) -> T {
    like.with_bits((parity << math.pick(31, 63)) | math.bits_of(1.0))
}
