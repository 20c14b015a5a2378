//! The rules for the elementary functions that `graph` lacks.

use terrace_core::{Builder, Result, Value, ensure};
use terrace_dialects::build::elementary::{Elementary, exp2, in_f32_or_wider, log2};
use terrace_dialects::build::formula::{Term, formula};
use terrace_dialects::build::tensors::unify;

use super::convert::rules;
use crate::ops::{self as hlo, chlo};

rules! {
    hlo::Exp2 => |op, b| in_own_type(b, op.operand(b), "exp2", exp2),
    hlo::Log2 => |op, b| in_own_type(b, op.operand(b), "log2", log2),
    chlo::Atan => |op, b| in_own_type(b, op.operand(b), "atan", |x| x.atan2(1.0)),
    chlo::Asin => |op, b| named(b, op.operand(b), "asin"),
    chlo::Acos => |op, b| named(b, op.operand(b), "acos"),
    chlo::Sinh => |op, b| named(b, op.operand(b), "sinh"),
    chlo::Cosh => |op, b| named(b, op.operand(b), "cosh"),
    chlo::Asinh => |op, b| named(b, op.operand(b), "asinh"),
    chlo::Acosh => |op, b| named(b, op.operand(b), "acosh"),
    chlo::Atanh => |op, b| named(b, op.operand(b), "atanh"),
    chlo::NextAfter => next_after,
}

fn named(b: &mut Builder, operand: Value, name: &str) -> Result<Value> {
    let element = b.ty(operand).element();
    ensure!(element.is_inexact(), "it is not defined on {element}");
    Ok(Elementary::from_name(name).expect("the function is elementary").build(b, operand))
}

/// For a function whose `real` formula needs no wider type.
fn in_own_type(b: &mut Builder, operand: Value, name: &str, real: fn(Term) -> Term) -> Result<Value> {
    if b.ty(operand).element().is_float() { Ok(in_f32_or_wider(b, operand, real)) } else { named(b, operand, name) }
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
