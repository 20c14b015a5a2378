//! Rewrites, within `graph`, the ops that upstream lacks or does not define for every operand.
//!
//! Each op that a formula here makes has a counterpart, and gets only operands on which that is defined.

use terrace_core::{Attribute, Body, Element, Op, Scalar, Value};
use terrace_dialects::build::formula::{Operand, Term, expand};
use terrace_dialects::graph::Function;

/// Rewrites an op that applies `function`, if it needs it.
pub(super) fn legalize(body: &mut Body, op: Op, function: Function) {
    use Function::*;
    let operands = body.operands(op);
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    let (from, to) = (body.ty(first).element(), body.ty(body.result(op)).element());
    match function {
        Convert if !converts_directly(from, to) => expand(body, op, |x| convert(x[0], to)),
        Bitcast if matches!((from, to), (Element::Index, Element::F64) | (Element::F64, Element::Index)) => {
            expand(body, op, |x| x[0].bitcast(Element::I64).bitcast(to));
        }
        Logistic => expand(body, op, |x| logistic(x[0])),
        Sign => expand(body, op, |x| sign(x[0])),
        _ if from.is_float() => {}
        Neg => expand(body, op, |x| 0.beside(x[0]) - x[0]),
        Not => expand(body, op, |x| x[0] ^ -1),
        Abs if from.is_unsigned() => expand(body, op, |x| x[0]),
        Pow => match body.splat_value(last).and_then(|exponent| u64::try_from(exponent.to_i128()).ok()) {
            Some(exponent) => expand(body, op, |x| known_power(x[0], exponent)),
            None => expand(body, op, |x| power(x[0], x[1])),
        },
        Div | Rem => {
            let by_zero = may_be(body, last, |divisor| divisor.bits() == 0);
            let overflows = from.is_signed()
                && may_be(body, first, |dividend| dividend == Scalar::lowest(from))
                && may_be(body, last, |divisor| divisor.to_i64() == -1);
            if by_zero || overflows {
                expand(body, op, |x| divide(function, x[0], x[1], overflows));
            }
        }
        ShiftLeft | ShiftRightLogical | ShiftRightArithmetic
            if may_be(body, last, |count| count.bits() >= from.bits().into()) =>
        {
            expand(body, op, |x| shift(function, x[0], x[1]));
        }
        _ => {}
    }
}

/// Whether any lane of a value may be such a number.
fn may_be(body: &Body, value: Value, is_such: impl Fn(Scalar) -> bool) -> bool {
    match body.constant_value(value) {
        Some(Attribute::Scalar(scalar)) => is_such(*scalar),
        Some(Attribute::Dense(lanes)) => lanes.iter().any(is_such),
        _ => true,
    }
}

fn converts_directly(from: Element, to: Element) -> bool {
    match (from.is_float(), to.is_float()) {
        _ if from == to => true,
        (false, false) => to != Element::I1,
        (false, true) => from != Element::Index && !to.is_half(),
        (true, false) => false,
        (true, true) => from.bits() != to.bits(),
    }
}

fn convert(x: Term, to: Element) -> Term {
    let from = x.element();
    let through = |step| convert(convert(x, step), to);
    match to {
        _ if converts_directly(from, to) => x.convert(to),
        Element::I1 => x.ne(0),
        _ if from == Element::Index || to == Element::Index => through(Element::I64),
        _ if from.is_half() || to.is_half() => through(Element::F32),
        _ => saturate(x, to),
    }
}

/// Converts an `f32` or `f64` to an integer. Only what is in range reaches the conversion itself.
fn saturate(x: Term, to: Element) -> Term {
    let (lowest, highest) = (Scalar::lowest(to), Scalar::highest(to));
    let above = if to.is_signed() { x.only_if(x.eq(x), 0.0).max(lowest.to_f64()) } else { x.only_if(x.gt(0.0), 0.0) };
    let limit = Scalar::from_i128(x.element(), highest.to_i128());
    if limit.to_f64() as i128 == highest.to_i128() {
        return above.min(limit).convert(to);
    }
    // The limit was rounded up, out of range.
    above.min(Scalar::from_bits(x.element(), limit.bits() - 1)).convert(to).unless(x.ge(limit), highest)
}

fn logistic(x: Term) -> Term {
    let small = (-x.abs()).exp();
    small.only_if(x.lt(0.0), 1.0) / (small + 1.0)
}

fn sign(x: Term) -> Term {
    match x.element() {
        element if element.is_float() => 1.0.beside(x).copy_sign(x).only_if(x.abs().gt(0.0), x),
        element if element.is_signed() => x.max(-1).min(1),
        _ => x.min(1),
    }
}

/// A quotient or remainder. Dividing by 1 in place of -1 gives the right answer where the quotient overflows.
fn divide<'a>(function: Function, x: Term<'a>, y: Term<'a>, may_overflow: bool) -> Term<'a> {
    let by_zero = y.eq(0);
    let is_undefined = if may_overflow { by_zero | (x.eq(Scalar::lowest(x.element())) & y.eq(-1)) } else { by_zero };
    let result = x.apply(function, &[y.unless(is_undefined, 1)]);
    result.unless(by_zero, if function == Function::Div { (-1).beside(x) } else { x })
}

fn shift<'a>(function: Function, x: Term<'a>, count: Term<'a>) -> Term<'a> {
    let longest = i64::from(x.element().bits()) - 1;
    let wrapped = count & longest;
    let is_in_range = wrapped.eq(count);
    if function == Function::ShiftRightArithmetic {
        x.apply(function, &[count.only_if(is_in_range, longest)])
    } else {
        x.apply(function, &[wrapped]).only_if(is_in_range, 0)
    }
}

/// An integer power, by squaring and multiplying.
fn known_power(base: Term, exponent: u64) -> Term {
    match exponent {
        0 => 1.beside(base),
        1 => base,
        _ if exponent.is_multiple_of(2) => known_power(base * base, exponent / 2),
        _ => known_power(base * base, exponent / 2) * base,
    }
}

/// The same, in a loop over the exponent's bits.
fn power<'a>(base: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let steps = base.element().bits().into();
    let [power, ..] = Term::iterate([1.beside(base), base, exponent], steps, |[power, square, bits]| {
        [power.unless((bits & 1).ne(0), power * square), square * square, bits >> 1]
    });
    if base.element().is_signed() { power.unless(exponent.lt(0) & base.abs().ne(1), 0) } else { power }
}
