//! The gamma function and its kin.
//!
//! `lgamma` and `digamma` use an asymptotic series for large arguments, the Taylor series around 2 and the recurrence
//! `Γ(x + 1) = x Γ(x)` for the other positive ones, and the reflection formula for negative ones.

use std::f64::consts::{PI, TAU};

use terrace_core::Element;

use super::numerics::{polynomial, terms};
use crate::autodiff::StopGradient;
use crate::build::formula::{Operand, Term};

/// The largest integer that the recurrence serves. The asymptotic series take over beyond it.
const RECURRENCE_LIMIT: i32 = 10;
/// `digamma(2)`, which is one less Euler's constant.
const DIGAMMA_OF_TWO: f64 = 0.42278433509846713;
/// `ζ(k) - 1` from `k = 2` on.
#[rustfmt::skip]
const ZETA_MINUS_ONE: [f64; 29] = [
    0.6449340668482264, 0.2020569031595943, 0.08232323371113819, 0.03692775514336993,
    0.01734306198444914, 0.008349277381922827, 0.00407735619794434, 0.0020083928260822143,
    0.0009945751278180853, 0.0004941886041194645, 0.0002460865533080483, 0.00012271334757848915,
    6.124813505870483e-05, 3.058823630702049e-05, 1.528225940865187e-05, 7.637197637899763e-06,
    3.81729326499984e-06, 1.908212716553939e-06, 9.539620338727962e-07, 4.769329867878064e-07,
    2.38450502727733e-07, 1.1921992596531106e-07, 5.960818905125948e-08, 2.980350351465228e-08,
    1.4901554828365043e-08, 7.45071178983543e-09, 3.725334024788457e-09, 1.862659723513049e-09,
    9.313274324196682e-10,
];
/// How many of those a result in `f32` needs.
const ROUGH_ZETAS: usize = 14;
/// How many terms of the series of `sin(π x)` and `cot(π x)` reach the precision of `f64` for `|x| ≤ 1/2`.
const SINE_TERMS: u32 = 11;
const COTANGENT_TERMS: usize = 13;
/// The Bernoulli numbers `B(2k)` from `k = 1` on.
const BERNOULLI: [f64; 7] = [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];
/// How many terms of the zeta function are summed as they are.
const DIRECT_TERMS: i32 = 12;

/// The sum of `coefficient(k + 1, table[k]) * x^k`.
fn series<'f>(x: Term<'f>, table: &[f64], coefficient: fn(f64, f64) -> f64) -> Term<'f> {
    polynomial(x, table.iter().zip(1_u32..).map(|(&entry, k)| coefficient(k.into(), entry)))
}

/// What Stirling's formula lacks of `lgamma(x)`, for a large `x`.
pub(super) fn stirling_correction(x: Term) -> Term {
    let inverse = 1.0 / x;
    series(inverse * inverse, &BERNOULLI, |k, number| number / (2.0 * k * (2.0 * k - 1.0))) * inverse
}

pub(super) fn sign_of_gamma(x: Term) -> Term {
    1.0.beside(x).unless(x.lt(0.0) & (x.floor() % 2.0).ne(0.0), -1.0)
}

/// It is rounded to a whole number where `x` is whole, which leaves its derivative as it is.
pub(super) fn gamma(x: Term) -> Term {
    let magnitude = lgamma(x).exp();
    let rounding = (magnitude.round_even() - magnitude).only_if(magnitude.finite(), 0.0);
    let rounding = rounding.then(|b| StopGradient::build(b, rounding.value()));
    let factorial = (magnitude + rounding).copy_sign(x).unless(x.lt(0.0), f64::NAN);
    (sign_of_gamma(x) * magnitude).unless(x.eq(x.floor()), factorial)
}

/// The logarithm of the magnitude of the gamma function.
pub(super) fn lgamma(x: Term) -> Term {
    lgamma_for(x, Element::F64)
}

/// As [`lgamma`], but only as accurate as a result of type `result` needs.
pub(super) fn lgamma_for(x: Term, result: Element) -> Term {
    /// Nearer to zero the function is even, to the last bit.
    const TINY: f64 = 1e-100;
    let y = x.abs();
    let whole = y.round_even();
    let part = y - whole;
    let is_low = whole.le(1.0);
    let is_large = whole.gt(f64::from(RECURRENCE_LIMIT));

    // Each range needs one logarithm, so they share it.
    let factors = (2..RECURRENCE_LIMIT).map(f64::from).map(|step| (part + step).unless(whole.le(step), 1.0));
    let product = factors.fold(1.0.beside(x), |product, factor| product * factor);
    let logarithm = product.unless(is_low | is_large, y.unless(whole.eq(0.0), y * y + y)).log();

    let zetas = if result == Element::F64 { &ZETA_MINUS_ONE } else { &ZETA_MINUS_ONE[..ROUGH_ZETAS] };
    let near_two = (series(-part, zetas, |k, zeta| zeta / (k + 1.0)) * part + DIGAMMA_OF_TWO) * part;
    let small = near_two + logarithm.unless(is_low, -logarithm);
    let large = (y - 0.5) * (logarithm - 1.0) + (stirling_correction(y) + (TAU.ln() - 1.0) / 2.0);
    let positive = small.unless(is_large, large);

    let sine_over_pi = polynomial(part * part, terms(SINE_TERMS, |k| -PI * PI / (2.0 * k * (2.0 * k + 1.0)))) * part;
    let reflected = -((sine_over_pi.abs() * y).log() + positive);
    positive.unless(x.lt(-TINY), reflected).unless(y.eq(f64::INFINITY), y)
}

/// The derivative of [`lgamma`], as accurate as a result of type `result` needs.
pub(super) fn digamma(x: Term, result: Element) -> Term {
    let y = x.unless(x.lt(0.0), 1.0 - x);
    let positive = if result == Element::F64 { digamma_by_ranges(y) } else { digamma_by_shifting(y) };
    let offset = x - x.round_even();
    let value = positive.unless(x.lt(0.0), positive - scaled_cotangent(offset));
    // Only at zero does the argument say from which side it nears the pole.
    let at_pole = f64::NAN.beside(x).unless(x.eq(0.0), f64::INFINITY.beside(x).copy_sign(-x));
    value.unless(x.le(0.0) & offset.eq(0.0), at_pole)
}

fn digamma_of_large(y: Term) -> Term {
    let inverse = 1.0 / y;
    let square = inverse * inverse;
    y.log() - (inverse * 0.5 + series(square, &BERNOULLI, |k, number| number / (2.0 * k)) * square)
}

fn digamma_by_ranges(y: Term) -> Term {
    let whole = y.round_even();
    let part = y - whole;
    let near_two = series(-part, &ZETA_MINUS_ONE, |_, zeta| zeta) * part + DIGAMMA_OF_TWO;
    // The reciprocals that the recurrence adds, or takes away below 2, make one fraction.
    let mut steps = [0.0, 1.0].map(|number| number.beside(y));
    for step in (0..RECURRENCE_LIMIT).map(f64::from) {
        let is_taken = if step < 2.0 { whole.le(step) } else { whole.gt(step) };
        let longer = plus_reciprocal(steps, part + step);
        steps = [0, 1].map(|side| steps[side].unless(is_taken, longer[side]));
    }
    let sum = steps[0] / steps[1];
    let small = near_two + sum.unless(whole.le(1.0), -sum);
    small.unless(whole.gt(f64::from(RECURRENCE_LIMIT)), digamma_of_large(y))
}

/// Takes eight steps of the recurrence from any positive argument, which leaves an absolute error of about 2e-15.
fn digamma_by_shifting(y: Term) -> Term {
    /// Beyond this the steps are negligible, and their product would overflow.
    const HUGE: f64 = 1e30;
    // Steps `k` and `7 - k` add up to `(2y + 7) / (y (y + 7) + k (7 - k))`.
    let clamped = y.min(HUGE);
    let base = clamped * (clamped + 7.0);
    let [top, bottom] = [6.0, 10.0, 12.0].iter().fold([1.0.beside(y), base], |sum, &k| plus_reciprocal(sum, base + k));
    digamma_of_large(y + 8.0) - (clamped * 2.0 + 7.0) * top / bottom
}

/// The numerator and the denominator of a fraction plus `1 / x`.
fn plus_reciprocal<'f>([numerator, denominator]: [Term<'f>; 2], x: Term<'f>) -> [Term<'f>; 2] {
    [numerator * x + denominator, denominator * x]
}

/// `π cot(π x)` for `|x| ≤ 1/2`: the terms of its three nearest poles, and the Taylor series of the rest.
fn scaled_cotangent(x: Term) -> Term {
    let square = x * x;
    let rest = polynomial(square, ZETA_MINUS_ONE.iter().step_by(2).take(COTANGENT_TERMS).map(|zeta| 2.0 * zeta));
    (1.0 - square * 3.0) / (x * (1.0 - square)) - x * rest
}

/// The Euler-Maclaurin formula, for a positive `q`.
fn zeta_series<'f>(x: Term<'f>, q: Term<'f>) -> Term<'f> {
    let exponent = -x;
    let edge = q + f64::from(DIRECT_TERMS);
    let inverse_square = 1.0 / (edge * edge);
    let correction = BERNOULLI.iter().enumerate().rev().fold(0.0.beside(x), |rest, (position, &number)| {
        let k = 2.0 * (position as f64 + 1.0);
        rest * ((x + (k - 1.0)) * (x + k) * inverse_square * (1.0 / ((k + 1.0) * (k + 2.0)))) + number
    });
    let power = edge.pow(exponent);
    let corrected = (power * (correction * x / edge + 1.0) * 0.5).unless(power.eq(0.0), 0.0);
    let tail = edge.pow(exponent + 1.0) / (x - 1.0) + corrected;
    (0..DIRECT_TERMS).rev().fold(tail, |sum, k| sum + (q + f64::from(k)).pow(exponent))
}

/// Hurwitz's zeta function. For a negative `q` the terms below zero are the difference of two more series.
pub(super) fn zeta<'f>(x: Term<'f>, q: Term<'f>) -> Term<'f> {
    let above = zeta_series(x, q.unless(q.lt(0.0), q % 1.0 + 1.0));
    let sum = above.unless_rarely(q.lt(0.0), || {
        let below = zeta_series(x, -(q % 1.0)) - zeta_series(x, 1.0 - q);
        above + below.unless((x % 2.0).eq(1.0), -below)
    });
    let is_pole = q.le(0.0) & (q % 1.0).eq(0.0);
    let is_undefined = x.lt(1.0) | (q.le(0.0) & !(x % 1.0).eq(0.0)) | (is_pole & (x % 2.0).eq(1.0));
    sum.unless(is_pole, f64::INFINITY).unless(is_undefined, f64::NAN).unless(x.eq(1.0), f64::INFINITY)
}

/// The `n`th derivative of [`digamma`].
pub(super) fn polygamma<'f>(n: Term<'f>, x: Term<'f>) -> Term<'f> {
    let next = n + 1.0;
    let sum = zeta(next, x);
    let magnitude = lgamma(next).exp().round_even() * sum;
    let signed = magnitude.unless((n % 2.0).eq(0.0), -magnitude);
    signed.unless(n.eq(0.0), digamma(x, Element::F64)).unless(n.lt(0.0) | !(n % 1.0).eq(0.0), f64::NAN)
}
