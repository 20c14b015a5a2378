//! Identities of the `arith` ops. A compilation turns those into `graph` ops first, so these serve IR that stays in
//! upstream's dialects, and make no op of another.

use terrace_core::{Op, Patterns, Rewriter, Rewritten, Scalar, Traits};
use terrace_dialects::arith::{Meaning, Select};
use terrace_dialects::graph::Function;

use super::algebra::absorbing;
use super::facts::{repeated_operand, with_number};

pub(super) fn register(patterns: &mut Patterns) {
    patterns
        .add_for_traits(Traits::ELEMENTWISE, neutral_or_absorbing)
        .add_for_traits(Traits::ELEMENTWISE, same_operands);
    patterns.add(known_selection);
}

/// `x + 0`, `x * 1` and their kin are `x`. For integers `x * 0` and its kin are the constant.
fn neutral_or_absorbing(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, op)?;
    let Meaning { function, operands, .. } = r.interface(op)?;
    let element = operands.of(number.element());
    let neutral = match function {
        Function::Sub | Function::ShiftLeft | Function::ShiftRightLogical | Function::ShiftRightArithmetic => {
            Some(Scalar::int(element, 0))
        }
        Function::Div => Some(Scalar::int(element, 1)),
        _ => function.identity(element),
    };
    let is = |special: Option<Scalar>| special.is_some_and(|special| special.bits() == number.bits());
    let value = if is(neutral) { x } else { is(absorbing(function, element)).then(|| r.operands(op)[1])? };
    Some(r.replace(op, [value]))
}

/// `x & x` and its kin are `x`. For integers `x - x` and `x ^ x` are 0.
fn same_operands(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    let x = repeated_operand(r, op)?;
    let ty = r.ty(x);
    let value = match r.interface::<Meaning>(op)?.function {
        Function::And | Function::Or | Function::Min | Function::Max => x,
        Function::Sub | Function::Xor if ty.is_static() && !ty.element().is_float() => {
            r.splat(ty, Scalar::int(ty.element(), 0))
        }
        _ => return None,
    };
    Some(r.replace(op, [value]))
}

/// A select on a constant, or between equals, is one of its operands.
fn known_selection(select: Select, r: &mut Rewriter) -> Option<Rewritten> {
    let &[condition, on_true, on_false] = r.operands(select.op()) else { return None };
    let is_true = on_true == on_false || r.splat_value(condition)?.is_true();
    r.ty(on_true).is_static().then(|| r.replace(select, [if is_true { on_true } else { on_false }]))
}
