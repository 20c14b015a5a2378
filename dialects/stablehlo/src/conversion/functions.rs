//! The rules for the elementary functions that `graph` lacks.

use terrace_core::{Builder, Result, Value, ensure};
use terrace_dialects::build::elementary::{
    acos, acosh, asin, asinh, atanh, cosh, exp2, in_f32_or_wider, log2, sinh, widened,
};
use terrace_dialects::build::formula::{Term, formula};
use terrace_dialects::build::tensors::unify;

use super::convert::rules;
use crate::ops::{self as hlo, chlo};

rules! {
    hlo::Exp2 => |op, b| on_floats(b, op.operand(b), exp2),
    hlo::Log2 => |op, b| on_floats(b, op.operand(b), log2),
    chlo::Asin => |op, b| Ok(widened(b, op.operand(b), asin)),
    chlo::Acos => |op, b| Ok(widened(b, op.operand(b), acos)),
    chlo::Atan => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.atan2(1.0))),
    chlo::Sinh => |op, b| Ok(widened(b, op.operand(b), sinh)),
    chlo::Cosh => |op, b| Ok(widened(b, op.operand(b), cosh)),
    chlo::Asinh => |op, b| Ok(widened(b, op.operand(b), asinh)),
    chlo::Acosh => |op, b| Ok(widened(b, op.operand(b), acosh)),
    chlo::Atanh => |op, b| Ok(widened(b, op.operand(b), atanh)),
    chlo::NextAfter => next_after,
}

fn on_floats(b: &mut Builder, operand: Value, function: fn(Term) -> Term) -> Result<Value> {
    let element = b.ty(operand).element();
    ensure!(element.is_float(), "it is not defined on {element}");
    Ok(in_f32_or_wider(b, operand, function))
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
