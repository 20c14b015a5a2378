//! The modified Bessel functions of the first kind.

use std::f64::consts::{FRAC_2_PI, LN_2, PI, TAU};

use terrace_core::Element;
use terrace_formulas::coefficients::{SCALED_I0_ROUGH, SCALED_I1_ROUGH};

use super::gamma::{lgamma, sign_of_gamma};
use super::numerics::{coefficients, polynomial, series, terms};
use crate::build::elementary::asinh;
use crate::build::formula::{Operand, Term};

/// Where a function of fixed order changes from its power series to its asymptotic series.
const SERIES_SWITCH: f64 = 20.0;
/// From this value of `hypot(order, x)` on, [`DEBYE_TERMS`] terms of Debye's expansion are exact.
const DEBYE_RADIUS: f64 = 40.0;
const DEBYE_TERMS: usize = 13;

/// `exp(-|x|) I(order, x)`, for an order of 0 or 1. It is as accurate as a result of type `result` needs.
pub(super) fn scaled_of_fixed_order(order: u8, x: Term, result: Element) -> Term {
    if result == Element::F64 { by_two_series(order, x) } else { by_one_polynomial(order, x) }
}

/// A polynomial in `(|x| - 6) / (|x| + 6)`, which takes all numbers to a short interval.
fn by_one_polynomial(order: u8, x: Term) -> Term {
    const CENTER: f64 = 6.0;
    /// It stands in for infinity, where the result is 0 in `f32` too.
    const HUGE: f64 = 1e100;
    let y = x.magnitude().min(HUGE);
    let inverse = 1.0 / (y + CENTER);
    let table = if order == 0 { &SCALED_I0_ROUGH } else { &SCALED_I1_ROUGH };
    let even = polynomial((y - CENTER) * inverse, coefficients(table)) * inverse.sqrt();
    if order == 0 { even } else { even * inverse * x.max(-HUGE).min(HUGE) }
}

fn by_two_series(order: u8, x: Term) -> Term {
    let v = f64::from(order);
    let y = x.magnitude();
    let near = y.min(SERIES_SWITCH);
    let far = y.max(SERIES_SWITCH);
    let power = polynomial(near * near, terms(36, |k| 0.25 / (k * (k + v))));
    let small = if order == 0 { power } else { power * (near * 0.5) } * (-near).exp();
    let asymptotic = polynomial(1.0 / far, terms(24, |k| ((2.0 * k - 1.0).powi(2) - 4.0 * v) / (8.0 * k)));
    let magnitude = small.unless(y.gt(SERIES_SWITCH), asymptotic / (far.sqrt() * TAU.sqrt()));
    if order == 0 { magnitude } else { magnitude.copy_sign(x) }
}

/// `I(order, x)`, for an order of 0 or 1. The growth comes in two halves, since it overflows before the result does.
pub(super) fn of_fixed_order(order: u8, x: Term) -> Term {
    let y = x.magnitude();
    let growth = (y * 0.5).exp();
    let at_infinity = if order == 0 { y } else { x };
    (by_two_series(order, x) * growth * growth).unless(y.eq(f64::INFINITY), at_infinity)
}

/// `exp(-|x|) I(order, x)`. As in SciPy, it has no value at a pole.
pub(super) fn scaled_of_any_order<'f>(order: Term<'f>, x: Term<'f>) -> Term<'f> {
    let result = of_any_order(order, x, 0.0.beside(x));
    result.unless(x.eq(0.0) & result.abs().eq(f64::INFINITY), f64::NAN)
}

/// `exp(exponent - |x|) I(order, x)`, in which nothing overflows or underflows unless the result does.
pub(super) fn of_any_order<'f>(order: Term<'f>, x: Term<'f>, exponent: Term<'f>) -> Term<'f> {
    let is_whole = order.eq(order.floor());
    let v = order.unless(is_whole, order.abs());
    let y = x.abs();
    let is_near = hypot(v.abs(), y).lt(DEBYE_RADIUS);
    let near = by_power_series(v, y, exponent - y, is_near);
    let result = near.unless_rarely(!is_near, || by_debye_expansion(v, y, exponent));

    let at_zero = v.eq(0.0).convert(x.element()) * exponent.exp();
    let at_zero = at_zero.unless(v.lt(0.0), sign_of_gamma(v + 1.0) * f64::INFINITY);
    let at_infinity = 0.0.beside(x).unless(exponent.eq(f64::INFINITY), f64::INFINITY);
    let result = result.unless(y.eq(0.0) & !v.nan(), at_zero).unless(y.eq(f64::INFINITY) & v.finite(), at_infinity);
    let reflected = result.only_if((v % 2.0).eq(0.0), -result).only_if(is_whole, f64::NAN);
    result.unless(x.lt(0.0), reflected)
}

/// `sqrt(x² + y²)` of two numbers that are not negative, without overflow.
fn hypot<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    let larger = x.max(y);
    let ratio = x.min(y) / larger;
    (larger * (ratio * ratio + 1.0).sqrt()).unless(larger.eq(0.0), 0.0)
}

/// `exp(log_factor) I(v, x)`.
fn by_power_series<'f>(v: Term<'f>, x: Term<'f>, log_factor: Term<'f>, is_wanted: Term<'f>) -> Term<'f> {
    // The terms of a negative order may dwindle, and then grow again.
    let total = series(is_wanted, 1.0 - v, |n| x * x / (n * 4.0 * (n + v))) + 1.0;
    let log_first = v * (x.log() - LN_2) - lgamma(v + 1.0) + log_factor;
    (log_first + total.abs().log()).exp().copy_sign(total * sign_of_gamma(v + 1.0))
}

/// It holds uniformly in `x / order`. For a negative order, `I(-v, x) = I(v, x) + 2 / π sin(π v) K(v, x)`.
fn by_debye_expansion<'f>(order: Term<'f>, x: Term<'f>, exponent: Term<'f>) -> Term<'f> {
    let v = order.abs();
    let radius = hypot(v, x);
    let p = v / radius;
    let polynomials: Vec<_> = debye_coefficients().map(|coefficients| polynomial(p * p, coefficients)).collect();
    let expansion = |growth: Term<'f>, step: Term<'f>, weight: Term<'f>| {
        let total = polynomials.iter().copied().rev().reduce(|rest, term| rest * step + term).unwrap_or(step);
        (growth + (weight.abs() * total / radius.sqrt()).log()).exp().copy_sign(weight)
    };

    // The logarithm of `I` grows as `x + lead`, and that of `K` falls so.
    let lead = v * (p / (x / radius + 1.0) - asinh(v / x));
    let first_kind = expansion(exponent + lead, 1.0 / radius, TAU.sqrt().recip().beside(x));
    let nearest = v.round_even();
    let sine = ((v - nearest) * PI).sin() * (1.0 - nearest % 2.0 * 2.0);
    let second_kind = expansion(exponent - x - x - lead, -1.0 / radius, sine * FRAC_2_PI.sqrt());
    first_kind.unless(order.lt(0.0), first_kind + second_kind)
}

/// For each `k`, the coefficients of `U(k) / p^k` as a polynomial in `p²`. They follow from the recurrence
/// `U(k + 1) = p² (1 - p²) U'(k) / 2 + ∫ (1 - 5 p²) U(k) / 8`.
fn debye_coefficients() -> impl Iterator<Item = Vec<f64>> {
    let following = |last: &Vec<f64>| {
        let k = last.len() - 1;
        let mut next = vec![0.0; last.len() + 1];
        for (j, coefficient) in last.iter().enumerate() {
            let power = (k + 2 * j) as f64;
            next[j] += coefficient * (power / 2.0 + 1.0 / (8.0 * (power + 1.0)));
            next[j + 1] -= coefficient * (power / 2.0 + 5.0 / (8.0 * (power + 3.0)));
        }
        Some(next)
    };
    std::iter::successors(Some(vec![1.0]), following).take(DEBYE_TERMS)
}
