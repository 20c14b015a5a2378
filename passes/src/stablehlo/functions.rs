//! The rules for the CHLO functions that `graph` lacks.

use std::f64::consts::LN_2;

use terrace_core::{Builder, Context, Element, Result, Value};
use terrace_dialects::stablehlo::chlo;

use super::convert::rules;
use super::formula::{Term, formula};
use super::tensors::unify;
use crate::import::elementary::{acos, acosh, asin, asinh, atanh, cosh, sinh, widened};

pub(super) fn register(context: &mut Context) {
    rules! { context;
        chlo::Asin => |op, b| Ok(widened(b, op.operand(b), asin)),
        chlo::Acos => |op, b| Ok(widened(b, op.operand(b), acos)),
        chlo::Atan => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.atan2(1.0))),
        chlo::Sinh => |op, b| match b.ty(op.operand(b)).element() {
            Element::F32 => Ok(formula(b, [op.operand(b)], |[x]| reference_sinh(x))),
            _ => Ok(widened(b, op.operand(b), sinh)),
        },
        chlo::Cosh => |op, b| Ok(widened(b, op.operand(b), cosh)),
        chlo::Asinh => |op, b| Ok(widened(b, op.operand(b), asinh)),
        chlo::Acosh => |op, b| Ok(widened(b, op.operand(b), acosh)),
        chlo::Atanh => |op, b| Ok(widened(b, op.operand(b), atanh)),
        chlo::NextAfter => next_after,
    }
}

/// The `f32` function as CHLO's own decomposition rounds it. Halving inside the exponent loses up to `|x|` ULP, but
/// that is what JAX computes, and StableHLO's tests reject the correctly rounded result.
fn reference_sinh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.expm1();
    let large = (magnitude - LN_2).exp() - (-magnitude - LN_2).exp();
    large.unless(magnitude.lt(1.0), (grown + grown / (grown + 1.0)) * 0.5).copy_sign(x)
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
