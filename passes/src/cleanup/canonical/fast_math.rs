//! Identities of the real numbers, which may change rounding, NaN, the infinities and the sign of zero.

use terrace_core::{OpType, Patterns, Rewriter, Rewritten, Scalar};
use terrace_dialects::graph::{self, Add, Div, Exp, Expm1, Function, Log, Log1p, Mul, Pow, Sqrt, Sub, filled_like};

use super::algebra::inverses;
use super::facts::{repeated_operand, with_number};
use super::{replace_by, replace_by_number};

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(zero_term::<Add>).add(zero_term::<Sub>).add(subtract_itself);
    patterns.add(multiply_by_zero).add(square_of_root).add(combine_constants::<Add>).add(combine_constants::<Mul>);
    patterns.add(divide_by_itself).add(divide_by_constant).add(half_power);
    patterns.add(inverses::<Log, Exp>).add(inverses::<Exp, Log>);
    patterns.add(inverses::<Log1p, Expm1>).add(inverses::<Expm1, Log1p>);
}

/// `x + 0` and `x - 0` are `x`, whichever zero it is.
fn zero_term<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, op)?;
    (number.to_f64() == 0.0).then(|| r.replace(op, [x]))
}

/// `x - x` is 0.
fn subtract_itself(sub: Sub, r: &mut Rewriter) -> Option<Rewritten> {
    repeated_operand(r, sub).map(|_| replace_by_number(r, sub, 0))
}

/// `x * 0` is 0.
fn multiply_by_zero(mul: Mul, r: &mut Rewriter) -> Option<Rewritten> {
    (with_number(r, mul)?.1.to_f64() == 0.0).then(|| replace_by_number(r, mul, 0))
}

/// `sqrt(x) * sqrt(x)` is `x`.
fn square_of_root(mul: Mul, r: &mut Rewriter) -> Option<Rewritten> {
    let x = r.producer::<Sqrt>(repeated_operand(r, mul)?)?.operand(r);
    Some(r.replace(mul, [x]))
}

/// `(x * c) * d` is `x * (c * d)`, and likewise for sums, unless the constant would leave the type's range.
fn combine_constants<T: OpType>(outer: T, r: &mut Rewriter) -> Option<Rewritten> {
    let (partial, second) = with_number(r, outer)?;
    let (x, first) = with_number(r, r.producer::<T>(partial)?)?;
    let function = graph::function(r, outer.into())?;
    let combined = function.evaluate(&[first, second], first.element());
    (combined.to_f64().is_finite() && (combined.to_f64() != 0.0 || function == Function::Add)).then(|| {
        let constant = filled_like(r, x, combined);
        replace_by(r, outer, function, &[x, constant])
    })
}

/// `x / x` is 1.
fn divide_by_itself(div: Div, r: &mut Rewriter) -> Option<Rewritten> {
    r.ty(repeated_operand(r, div)?).element().is_float().then(|| replace_by_number(r, div, 1))
}

/// `x / c` is `x * (1 / c)`, unless the reciprocal would leave the type's range.
fn divide_by_constant(div: Div, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, divisor) = with_number(r, div).filter(|(_, divisor)| divisor.element().is_float())?;
    let reciprocal = Scalar::float(divisor.element(), 1.0 / divisor.to_f64());
    reciprocal.to_f64().is_normal().then(|| {
        let factor = filled_like(r, x, reciprocal);
        replace_by(r, div, Function::Mul, &[x, factor])
    })
}

/// The powers 0.5 and -0.5 are the square root and its reciprocal.
fn half_power(pow: Pow, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, exponent) = with_number(r, pow)?;
    match exponent.to_f64() {
        0.5 => Some(replace_by(r, pow, Function::Sqrt, &[x])),
        -0.5 => Some(replace_by(r, pow, Function::Rsqrt, &[x])),
        _ => None,
    }
}
