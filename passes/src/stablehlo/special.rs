//! The rules for the special functions, which are computed in `f64` whatever their type.
//!
//! Both gamma functions use an asymptotic series for large arguments, the Taylor series around 2 and the recurrence
//! `Γ(x + 1) = x Γ(x)` for the other positive ones, and the reflection formula for negative ones.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, TAU};

use terrace_core::{Builder, Context, Element, Result, Value};
use terrace_dialects::stablehlo::chlo;

use super::convert::rules;
use super::formula::{Operand, Term, formula};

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
/// The Bernoulli numbers `B(2k)` from `k = 1` on.
const BERNOULLI: [f64; 7] = [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

pub(super) fn register(context: &mut Context) {
    rules! { context;
        chlo::Lgamma => |op, b| in_f64(b, op.operand(b), lgamma),
        chlo::Digamma => |op, b| in_f64(b, op.operand(b), digamma),
        chlo::ErfInv => |op, b| in_f64(b, op.operand(b), erf_inv),
    }
}

fn in_f64(b: &mut Builder, operand: Value, function: fn(Term) -> Term) -> Result<Value> {
    Ok(formula(b, [operand], |[x]| function(x.convert(Element::F64)).convert(x.element())))
}

/// The sum of `coefficient(k + 1, table[k]) * x^k`, by Horner's rule.
fn series<'f>(x: Term<'f>, table: &[f64], coefficient: fn(f64, f64) -> f64) -> Term<'f> {
    let coefficients = table.iter().enumerate().rev().map(|(k, &entry)| coefficient(k as f64 + 1.0, entry).beside(x));
    coefficients.reduce(|sum, coefficient| sum * x + coefficient).unwrap_or(x)
}

fn lgamma(x: Term) -> Term {
    let (y, whole) = (x.abs(), x.abs().round_even());
    let part = y - whole;
    let near_two = (series(-part, &ZETA_MINUS_ONE, |k, zeta| zeta / (k + 1.0)) * part + DIGAMMA_OF_TWO) * part;
    let factors = (2..RECURRENCE_LIMIT).map(f64::from).map(|step| (part + step).unless(whole.le(step), 1.0));
    let product = factors.fold(1.0.beside(x), |product, factor| product * factor);
    let small = near_two + product.log();
    let small = small.unless(whole.le(1.0), near_two - part.log1p() - y.unless(whole.eq(1.0), 1.0).log());

    let correction = series(1.0 / (y * y), &BERNOULLI, |k, number| number / (2.0 * k * (2.0 * k - 1.0))) / y;
    let large = (y - 0.5) * (y.log() - 1.0) + (correction + (TAU.ln() - 1.0) / 2.0);
    let positive = small.unless(whole.gt(f64::from(RECURRENCE_LIMIT)), large);

    let reflected = -(((part * PI).sin().abs() / PI).log() + y.log() + positive);
    positive.unless(x.lt(0.0), reflected).unless(y.eq(f64::INFINITY), y)
}

fn digamma(x: Term) -> Term {
    let y = x.unless(x.lt(0.0), 1.0 - x);
    let whole = y.round_even();
    let part = y - whole;
    let near_two = series(-part, &ZETA_MINUS_ONE, |_, zeta| zeta) * part + DIGAMMA_OF_TWO;
    let small = (0..RECURRENCE_LIMIT).map(f64::from).fold(near_two, |sum, step| {
        let slope = 1.0 / (part + step);
        if step < 2.0 { sum.unless(whole.le(step), sum - slope) } else { sum.unless(whole.gt(step), sum + slope) }
    });

    let inverse_square = 1.0 / (y * y);
    let large =
        y.log() - (0.5 / y + series(inverse_square, &BERNOULLI, |k, number| number / (2.0 * k)) * inverse_square);
    let positive = small.unless(whole.gt(f64::from(RECURRENCE_LIMIT)), large);

    let offset = x - x.round_even();
    positive.unless(x.lt(0.0), positive - PI / (offset * PI).tan()).unless(x.le(0.0) & offset.eq(0.0), f64::NAN)
}

/// Improves Winitzki's approximation, which is good to three digits, by Halley's method.
fn erf_inv(x: Term) -> Term {
    const SHAPE: f64 = 0.147;
    let target = x.magnitude();
    let logarithm = (-(target * target)).log1p();
    let (middle, spread) = (logarithm * 0.5 + 2.0 / (PI * SHAPE), logarithm / -SHAPE);
    let guess = (spread / ((middle * middle + spread).sqrt() + middle)).sqrt();
    // The guess has no derivative at zero.
    let guess = guess.unless(guess.eq(0.0), 0.0);
    let root = (0..3).fold(guess, |y, _| {
        let residual = (y.erf() - target).unless(target.gt(0.5), (1.0 - target) - y.erfc());
        y - residual / ((-(y * y)).exp() * FRAC_2_SQRT_PI + y * residual)
    });
    root.unless(target.eq(1.0), f64::INFINITY).copy_sign(x)
}
