//! The rules for the CHLO functions that `graph` lacks. Each formula avoids cancellation and early overflow, and is
//! computed in the next wider type where there is one, so that its own rounding errors do not show.

use std::f64::consts::LN_2;

use terrace_core::{Builder, Context, Element, Op, Result, Value};
use terrace_dialects::stablehlo::chlo;

use super::convert::rules;
use super::formula::{Term, formula};
use super::tensors::unify;

/// Beyond this magnitude, `x * x + 1` is `x * x`.
const HUGE: f64 = 1e9;
/// Beyond this, `exp` is about to overflow in `f64`. Narrower results have overflowed before their wider type does.
const EXP_LIMIT: f64 = 709.0;

pub(super) fn register(context: &mut Context) {
    rules! { context;
        chlo::Asin => |op, b| widened(op.op(), b, |x| x.atan2(cosine_from_sine(x))),
        chlo::Acos => |op, b| widened(op.op(), b, |x| cosine_from_sine(x).atan2(x)),
        chlo::Atan => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.atan2(1.0))),
        chlo::Sinh => |op, b| match b.ty(op.operand(b)).element() {
            Element::F32 => Ok(formula(b, [op.operand(b)], |[x]| reference_sinh(x))),
            _ => widened(op.op(), b, sinh),
        },
        chlo::Cosh => |op, b| widened(op.op(), b, cosh),
        chlo::Asinh => |op, b| widened(op.op(), b, asinh),
        chlo::Acosh => |op, b| widened(op.op(), b, acosh),
        chlo::Atanh => |op, b| widened(op.op(), b, atanh),
        chlo::NextAfter => next_after,
    }
}

fn widened(op: Op, b: &mut Builder, function: fn(Term) -> Term) -> Result<Value> {
    let operand = b.operands(op)[0];
    let element = b.ty(operand).element();
    let wide = if element.is_half() { Element::F32 } else { Element::F64 };
    Ok(formula(b, [operand], |[x]| function(x.convert(wide)).convert(element)))
}

fn cosine_from_sine(x: Term) -> Term {
    ((1.0 - x) * (x + 1.0)).sqrt()
}

/// `value`, or `exp(magnitude) / 2` computed without overflow where that is needed.
fn beyond_exp_limit<'f>(value: Term<'f>, magnitude: Term<'f>) -> Term<'f> {
    let root = (magnitude * 0.5).exp();
    value.unless(magnitude.gt(EXP_LIMIT), root * 0.5 * root)
}

fn sinh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.expm1();
    let ratio = (grown / (grown + 1.0)).unless(grown.gt(HUGE), 1.0);
    beyond_exp_limit((grown + ratio) * 0.5, magnitude).copy_sign(x)
}

/// The `f32` function as CHLO's own decomposition rounds it. Halving inside the exponent loses up to `|x|` ULP, but
/// that is what JAX computes, and StableHLO's tests reject the correctly rounded result.
fn reference_sinh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.expm1();
    let large = (magnitude - LN_2).exp() - (-magnitude - LN_2).exp();
    large.unless(magnitude.lt(1.0), (grown + grown / (grown + 1.0)) * 0.5).copy_sign(x)
}

fn cosh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.exp();
    beyond_exp_limit(grown * 0.5 + 0.5 / grown, magnitude)
}

fn asinh(x: Term) -> Term {
    let (magnitude, square) = (x.magnitude(), x * x);
    let moderate = (magnitude + square / ((square + 1.0).sqrt() + 1.0)).log1p();
    moderate.unless(magnitude.gt(HUGE), magnitude.log() + LN_2).copy_sign(x)
}

fn acosh(x: Term) -> Term {
    let excess = x - 1.0;
    let moderate = (excess + (excess * (x + 1.0)).sqrt()).log1p();
    moderate.unless(x.gt(HUGE), x.log() + LN_2).unless(x.lt(1.0), f64::NAN)
}

fn atanh(x: Term) -> Term {
    let magnitude = x.magnitude();
    (((magnitude + magnitude) / (1.0 - magnitude)).log1p() * 0.5).copy_sign(x)
}

fn next_after(op: chlo::NextAfter, b: &mut Builder) -> Result<Value> {
    let operands = unify(b, &[op.from(b), op.toward(b)])?;
    Ok(formula(b, [operands[0], operands[1]], |[from, toward]| {
        // A zero takes the sign of the way it must go, so that its magnitude grows.
        let start = from.unless(from.eq(0.0), from.copy_sign(toward));
        let bits = start.bitcast(from.element().to_signed());
        let shrinks = (from.gt(0.0) & toward.lt(from)) | (from.lt(0.0) & toward.gt(from));
        let next = (bits + 1).unless(shrinks, bits - 1).bitcast(from.element());
        next.unless(from.eq(toward), toward).unless(from.nan() | toward.nan(), f64::NAN)
    }))
}
