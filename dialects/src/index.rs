//! Arithmetic on index expressions. It makes ops only for what an [`Affine`] cannot express.

use terrace_core::{Affine, Body, Builder, Type, Value};

use crate::graph::{self, Function, Predicate};

/// How many ops deep [`expand`] looks. A guard on compile time.
const EXPANSION_DEPTH: usize = 8;

/// The value of an expression.
pub fn value(b: &mut Builder, expression: &Affine) -> Value {
    let mut sum = None;
    for &(mut term, coefficient) in expression.terms() {
        if coefficient != 1 {
            let factor = b.index(coefficient);
            term = graph::apply(b, Function::Mul, &[term, factor]);
        }
        sum = Some(sum.map_or(term, |sum| graph::apply(b, Function::Add, &[sum, term])));
    }
    match (sum, expression.constant()) {
        (Some(sum), 0) => sum,
        (sum, constant) => {
            let constant = b.index(constant);
            sum.map_or(constant, |sum| graph::apply(b, Function::Add, &[sum, constant]))
        }
    }
}

/// The same expression, with the constants, sums and constant multiples among its values written out.
pub fn expand(body: &Body, expression: &Affine) -> Affine {
    expression.substitute(|value| expand_value(body, value, EXPANSION_DEPTH))
}

fn expand_value(body: &Body, value: Value, depth: usize) -> Affine {
    if let Some(constant) = body.splat_value(value) {
        return constant.to_i64().into();
    }
    let Some((function, operands)) = graph::application(body, value).filter(|_| depth > 0) else { return value.into() };
    let operand = |position: usize| expand_value(body, operands[position], depth - 1);
    match function {
        Function::Add => operand(0) + operand(1),
        Function::Sub => operand(0) - operand(1),
        Function::Neg => operand(0) * -1,
        Function::Mul if let Some(factor) = body.splat_value(operands[1]) => operand(0) * factor.to_i64(),
        _ => value.into(),
    }
}

/// Applies any function of two operands.
pub fn apply(b: &mut Builder, function: Function, lhs: &Affine, rhs: &Affine) -> Value {
    let operands = [value(b, lhs), value(b, rhs)];
    graph::apply(b, function, &operands)
}

/// `lhs * rhs`.
pub fn mul(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    match (lhs.as_constant(), rhs.as_constant()) {
        (Some(factor), _) => rhs.clone() * factor,
        (_, Some(factor)) => lhs.clone() * factor,
        _ => apply(b, Function::Mul, lhs, rhs).into(),
    }
}

/// The product of any number of expressions.
pub fn product(b: &mut Builder, factors: &[Affine]) -> Affine {
    factors.iter().fold(1.into(), |product, factor| mul(b, &product, factor))
}

/// `lhs / divisor`, rounded toward zero. The divisor is positive.
pub fn div(b: &mut Builder, lhs: &Affine, divisor: i64) -> Affine {
    match lhs.as_constant() {
        _ if divisor == 1 => lhs.clone(),
        Some(constant) => (constant / divisor).into(),
        None => apply(b, Function::Div, lhs, &divisor.into()).into(),
    }
}

/// `count / divisor`, rounded up. The count is not negative, and the divisor is positive.
pub fn ceil_div(b: &mut Builder, count: &Affine, divisor: i64) -> Affine {
    div(b, &(count.clone() + (divisor - 1)), divisor)
}

/// The lesser of two expressions.
pub fn min(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    match (lhs.as_constant(), rhs.as_constant()) {
        (Some(lhs), Some(rhs)) => lhs.min(rhs).into(),
        _ => apply(b, Function::Min, lhs, rhs).into(),
    }
}

/// The greater of two expressions.
pub fn max(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    match (lhs.as_constant(), rhs.as_constant()) {
        (Some(lhs), Some(rhs)) => lhs.max(rhs).into(),
        _ => apply(b, Function::Max, lhs, rhs).into(),
    }
}

/// `position`, moved into `0..=last`.
pub fn clamp(b: &mut Builder, position: &Affine, last: &Affine) -> Affine {
    if *last == 0 {
        return 0.into();
    }
    let capped = min(b, position, last);
    if *position == 0 { 0.into() } else { max(b, &capped, &0.into()) }
}

/// The `i1` that compares two expressions.
pub fn compare(b: &mut Builder, predicate: Predicate, lhs: &Affine, rhs: &Affine) -> Value {
    apply(b, Function::Compare(predicate), lhs, rhs)
}

/// An integer scalar as an `index`. A `ui64` too large for one becomes the largest.
pub fn from_integer(b: &mut Builder, mut integer: Value) -> Value {
    let ty = b.ty(integer);
    if ty == terrace_core::Element::U64.into() {
        let largest = b.constant(terrace_core::Scalar::int(ty.element(), i64::MAX));
        integer = graph::apply(b, Function::Min, &[integer, largest]);
    }
    graph::convert(b, integer, Type::index().element())
}

/// Constant expressions.
pub fn constants(numbers: &[i64]) -> Vec<Affine> {
    numbers.iter().map(|&number| number.into()).collect()
}
