//! The sine and the cosine. Both are `± sin r`, where `r` is the distance from `x` to the function's nearest zero.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2};

use terrace_dialects::graph::Function;

use super::coefficients::{HALF_PI_PIECES, SIN};
use super::{Arithmetic, library};
use crate::scalar::formula::Term;

/// `sin(nπ + r)` is `(-1)ⁿ sin r`.
pub(super) fn sin(math: Arithmetic, x: Term) -> Term {
    let (n, parity) = math.nearest_integer(x, FRAC_1_PI, 0);
    from_zero(math, Function::Sin, x, n, parity)
}

/// `cos((n - ½)π + r)` is `(-1)ⁿ sin r`.
pub(super) fn cos(math: Arithmetic, x: Term) -> Term {
    let (n, parity) = math.nearest_integer(x + FRAC_PI_2, FRAC_1_PI, 0);
    // The polynomial may be an ULP short at its peak, and a rotation by zero should change nothing.
    from_zero(math, Function::Cos, x, n - 0.5, parity).except(x.abs().lt(math.pick(2.4e-4, 1e-8)), 1.0)
}

/// The function's value near its zero at `half_turns * π`, where it falls if `parity` is odd.
fn from_zero<'a>(
    math: Arithmetic,
    function: Function,
    x: Term<'a>,
    half_turns: Term<'a>,
    parity: Term<'a>,
) -> Term<'a> {
    let sine = math.odd_polynomial(math.remainder(x, half_turns, 2.0, &HALF_PI_PIECES), &SIN);
    let sign = parity << i64::from(math.element.bits() - 1);
    // Beyond this, the pieces of π are too few or too long.
    let is_huge = x.abs().gt(math.pick(6400.0, 1e6));
    let in_full = || if math.library { x.apply(function, &[]) } else { library::apply(function, &[x]) };
    (sine.bits() ^ sign).bitcast(math.element).except_rarely(is_huge, in_full)
}
