//! The exponential, and the functions that are built on it.
//!
//! All split the argument into a multiple of `ln 2`, which becomes an exponent, and a small rest for a polynomial.
//! A clamp keeps the exponent in range, and lets NaN through to the polynomial.

use std::f64::consts::{LN_2, LOG2_E};

use crate::coefficients::{ERF, EXP, EXPM1, LN_2_PIECES, TANH};
use crate::{Arithmetic, Real};

/// With `x = 2n ln 2 + r`, `eˣ` is `eʳ · 2ⁿ · 2ⁿ`. Each factor is a normal number even where the product is not.
#[inline(always)]
pub fn exp<T: Real>(math: Arithmetic, x: T) -> T {
    // At the lower end 2ⁿ has the bits of zero, so masked inputs avoid the slow path for underflow.
    let x = x.at_least(-2.0 * LN_2 * math.exponent_bias() as f64).at_most(math.pick(89.0, 710.0));
    let (n, scale) = split(math, x, LOG2_E / 2.0, 0);
    let rest = math.near_identity(math.remainder(x, n, 2.0, &LN_2_PIECES), &EXP);
    math.mul_add(rest, scale, scale) * scale
}

/// `eˣ / (eˣ + 1)`, with both parts scaled up so that only the quotient can be subnormal. It is 1 long before they
/// overflow.
#[inline(always)]
pub fn logistic<T: Real>(math: Arithmetic, x: T) -> T {
    const HEADROOM: i64 = 60;
    let x = x.at_least(-LN_2 * (math.exponent_bias() + HEADROOM) as f64).at_most(40.0);
    let (n, scale) = split(math, x, LOG2_E, HEADROOM);
    let rest = math.near_identity(math.remainder(x, n, 1.0, &LN_2_PIECES), &EXPM1);
    let power = math.mul_add(rest, scale, scale);
    power / (power + (1_i64 << HEADROOM) as f64)
}

/// With `x = n ln 2 + r`, `eˣ - 1` is `2ⁿ expm1 r + (2ⁿ - 1)`. Half of that is computed, since `2ⁿ` may overflow.
#[inline(always)]
pub fn expm1<T: Real>(math: Arithmetic, x: T) -> T {
    let clamped = x.at_least(-40.0).at_most(math.pick(89.0, 710.0));
    let (n, scale) = split(math, clamped, LOG2_E, -1);
    let rest = math.near_identity(math.remainder(clamped, n, 1.0, &LN_2_PIECES), &EXPM1);
    let half = math.mul_add(rest, scale, scale - 0.5);
    (half + half).except(x.abs().lt(1e-20), x)
}

/// With `2x = n ln 2 + 2r` and `t = tanh r`, the addition theorem gives
/// `tanh x = ((2ⁿ + 1) t + (2ⁿ - 1)) / ((2ⁿ - 1) t + (2ⁿ + 1))`.
#[inline(always)]
pub fn tanh<T: Real>(math: Arithmetic, x: T) -> T {
    let x = x.at_least(-20.0).at_most(20.0);
    let (n, scale) = split(math, x, 2.0 * LOG2_E, 0);
    // One piece of ln 2 will do: the function flattens faster than the error grows.
    let t = math.odd_polynomial(math.mul_add(n, -LN_2 / 2.0, x), &TANH);
    // Written so that it is -0 when n is 0, which keeps the sign of a zero.
    let (below, above) = (-(x.constant(1.0) - scale), scale + 1.0);
    math.mul_add(t, above, below) / math.mul_add(t, below, above)
}

/// `1 - exp(log erfc |x|)`, with the sign of `x`. The logarithm is nearly a parabola, so one polynomial covers it.
#[inline(always)]
pub fn erf<T: Real>(math: Arithmetic, x: T) -> T {
    let magnitude = x.abs().at_most(math.pick(4.0, 6.0));
    let negated = -magnitude;
    let logarithm = math.mul_add(negated, math.polynomial(magnitude, &ERF), negated);
    let (n, scale) = split(math, logarithm, LOG2_E, 0);
    let rest = math.near_identity(math.mul_add(n, -LN_2, logarithm), &EXPM1);
    math.mul_add(rest, scale, scale - 1.0).copy_sign(x)
}

/// The integer `n` nearest to `x * factor`, and 2 to the power `n + offset`.
#[inline(always)]
fn split<T: Real>(math: Arithmetic, x: T, factor: f64, offset: i64) -> (T, T) {
    let (n, exponent) = math.nearest_integer(x, factor, math.exponent_bias() + offset);
    (n, x.with_bits(exponent << math.fraction_bits()))
}
