//! The inverses of the error functions, and the scaled complementary error function.

use std::f64::consts::PI;

use terrace_core::Element;
use terrace_formulas::coefficients::{ERF_INV, ERF_INV_ROUGH, ERF_INV_TAIL, ERF_INV_TAIL_ROUGH};

use super::numerics::{coefficients, polynomial, terms};
use crate::build::formula::Term;

/// Giles's form: `x` times a polynomial in `w = -log(1 - x²)`, or in the tails in its root. It is as accurate as a
/// result of type `result` needs.
pub(super) fn erfinv(x: Term, result: Element) -> Term {
    const TAIL_START: f64 = 6.25;
    let [middle, tail] = match result {
        Element::F64 => [&ERF_INV, &ERF_INV_TAIL],
        _ => [&ERF_INV_ROUGH, &ERF_INV_TAIL_ROUGH],
    };
    let w = -((1.0 - x) * (x + 1.0)).log();
    let far = polynomial(w.max(TAIL_START).sqrt() - 4.25, coefficients(tail));
    let far = far.unless(w.eq(f64::INFINITY), f64::INFINITY);
    x * polynomial(w - TAIL_START / 2.0, coefficients(middle)).unless(w.gt(TAIL_START), far)
}

/// `exp(x²) erfc(x)`, which for a large `x` is an asymptotic series.
pub(super) fn erfcx(x: Term) -> Term {
    const GRID: f64 = (1 << 20) as f64;
    // The square is split, because `exp` would magnify its rounding error.
    let coarse = (x * GRID).floor() * GRID.recip();
    let direct = (coarse * coarse).exp() * ((x - coarse) * (x + coarse)).exp() * x.erfc();
    let far = polynomial(1.0 / (x * x), terms(8, |k| 0.5 - k)) / PI.sqrt() / x;
    far.unless(x.lt(25.0), direct.unless(x.lt(-27.0), f64::INFINITY))
}

/// In the tails, where `1 - y` loses digits, it solves for the logarithm by Newton's method.
pub(super) fn erfcinv(y: Term) -> Term {
    let tail = y.min(2.0 - y);
    let target = tail.log();
    let mut root = (-target - (target * -PI).log() * 0.5).sqrt();
    for _ in 0..3 {
        let scaled = erfcx(root);
        root = root + (scaled.log() - root * root - target) * scaled * (PI.sqrt() / 2.0);
    }
    erfinv(1.0 - y, Element::F64).unless(tail.ne(0.0) & tail.lt(0.01), root.copy_sign(1.0 - y))
}
