//! The logarithms. With `x = 2ᵏ (1 + f)` and `1 + f` between `1/√2` and `√2`, `log x` is `k ln 2 + log(1 + f)`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use crate::coefficients::LOG;
use crate::{Arithmetic, Real};

/// `log x`.
#[inline(always)]
pub fn log<T: Real>(math: Arithmetic, x: T) -> T {
    let (k, significand) = split(math, x);
    // The significand is always finite, so the special cases can go into k, beside the long chain.
    combine(math, with_special_cases(k, x), significand - 1.0, significand + 1.0)
}

/// `k` and `1 + f`.
#[inline(always)]
pub fn split<T: Real>(math: Arithmetic, x: T) -> (T, T) {
    let is_subnormal = x.lt(math.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
    let bits = recentered(math, x.except(is_subnormal, x * math.first_without_fraction()));
    let fraction = bits & ((1 << math.fraction_bits()) - 1);
    let significand = x.with_bits(fraction + math.bits_of(FRAC_1_SQRT_2));
    let bias = x.constant(unbiasing(math)).except(is_subnormal, unbiasing(math) + math.fraction_bits() as f64);
    (lifted(math, x, bits >> math.fraction_bits()) - bias, significand)
}

/// Only `k` comes from the rounded sum `1 + x`. Then `f` is `x / 2ᵏ + (1 / 2ᵏ - 1)`, which loses none of `x`.
#[inline(always)]
pub fn log1p<T: Real>(math: Arithmetic, x: T) -> T {
    let sum = x + 1.0;
    let exponent = recentered(math, sum) >> math.fraction_bits();
    // This is 4 / 2ᵏ, which is a normal number for every k.
    let scale = x.with_bits((-exponent + (2 * math.exponent_bias() + 2)) << math.fraction_bits());
    let f = math.mul_add(x * scale, 0.25, math.mul_add(scale, 0.25, -1.0));
    let k = lifted(math, x, exponent) - unbiasing(math);
    with_special_cases(combine(math, k, f, f + 2.0), sum).except(x.eq(0.0), x)
}

/// The bits of `x`, offset so that the exponent steps at `√2` and not at 2.
#[inline(always)]
fn recentered<T: Real>(math: Arithmetic, x: T) -> T::Bits {
    x.bits() + (math.bits_of(1.0) - math.bits_of(FRAC_1_SQRT_2))
}

/// A small integer as a float, plus the large number whose low bits it is put into.
#[inline(always)]
fn lifted<T: Real>(math: Arithmetic, like: T, integer: T::Bits) -> T {
    like.with_bits(integer | math.bits_of(math.first_without_fraction()))
}

/// What to take from a lifted exponent to get `k`.
#[inline(always)]
fn unbiasing(math: Arithmetic) -> f64 {
    math.first_without_fraction() + math.exponent_bias() as f64
}

/// With `s = f / (2 + f)`, `log(1 + f)` is `2s + s³ P(s²)`. Writing `2s` as `f - s f` makes the leading term exact.
#[inline(always)]
fn combine<T: Real>(math: Arithmetic, k: T, f: T, two_plus_f: T) -> T {
    let s = f / two_plus_f;
    let square = s * s;
    let correction = math.mul_add(square, math.polynomial(square, &LOG), -f);
    math.mul_add(s, correction, math.mul_add(k, LN_2, f))
}

/// `usual` where `x` is positive and finite, and `log x` elsewhere.
#[inline(always)]
pub fn with_special_cases<T: Real>(usual: T, x: T) -> T {
    x.except(x.lt(f64::INFINITY), usual).except(x.eq(0.0), f64::NEG_INFINITY).except(x.lt(0.0), f64::NAN)
}
