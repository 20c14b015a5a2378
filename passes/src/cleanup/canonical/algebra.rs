//! Identities of the elementwise functions, on scalars, vectors and tensors alike.

use std::cmp::Ordering;

use terrace_core::{Body, Element, Op, OpType, Patterns, Rewriter, Rewritten, Scalar, Traits, Value};
use terrace_dialects::graph::{
    self, Abs, Add, And, Compare, Div, Function, Max, Min, Mul, Neg, Not, Or, Pow, Predicate, Select, ShiftLeft,
    ShiftRightArithmetic, ShiftRightLogical, Sub, Xor, filled_like, uniform,
};

use super::facts::{is_never_negative_zero, repeated_operand, same_shape, with_number};
use super::{replace_by, replace_by_number};

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add_for_traits(Traits::COMMUTATIVE, constant_to_the_right);
    patterns.add(identity::<Add>).add(add_positive_zero).add(add_negation).add(add_integer_constants);
    patterns.add(zero_on_the_right::<Sub>).add(cancel::<Sub>).add(subtract_negation).add(subtract_integer_constant);
    patterns.add(identity::<Mul>).add(absorb::<Mul>).add(multiply_by_minus_one);
    patterns.add(divide_by_one).add(divide_by_power_of_two).add(small_power);
    patterns.add(identity::<Min>).add(absorb::<Min>).add(idempotent::<Min>);
    patterns.add(identity::<Max>).add(absorb::<Max>).add(idempotent::<Max>);
    patterns.add(identity::<And>).add(absorb::<And>).add(idempotent::<And>);
    patterns.add(identity::<Or>).add(absorb::<Or>).add(idempotent::<Or>);
    patterns.add(identity::<Xor>).add(cancel::<Xor>);
    patterns.add(zero_on_the_right::<ShiftLeft>);
    patterns.add(zero_on_the_right::<ShiftRightLogical>).add(zero_on_the_right::<ShiftRightArithmetic>);
    patterns.add(inverses::<Neg, Neg>).add(inverses::<Not, Not>).add(magnitude_of_negation);
    patterns.add(compare_with_itself).add(differs_from_false).add(select_on_constant).add(select_between_equals);
}

fn is_integer(body: &Body, value: Value) -> bool {
    !body.ty(value).element().is_float()
}

/// `c + x` is `x + c`, so that the other patterns need look on one side only.
fn constant_to_the_right(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    let is_constant = |value| r.constant_value(value).is_some() || uniform(r, value).is_some();
    let &[lhs, rhs, ..] = r.operands(op) else { return None };
    (is_constant(lhs) && !is_constant(rhs)).then(|| {
        r.set_operand(op, 0, rhs);
        r.set_operand(op, 1, lhs);
        Rewritten
    })
}

/// `x + -0`, `x * 1`, `max(x, -inf)` and their kin are `x`.
fn identity<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, op)?;
    (graph::function(r, op.into())?.identity(number.element())? == number).then(|| r.replace(op, [x]))
}

/// `x - 0` and a shift by 0 are `x`.
fn zero_on_the_right<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, op)?;
    (number.bits() == 0).then(|| r.replace(op, [x]))
}

/// For integers `x * 0`, `x & 0`, `max(x, MAX)` and their kin are the constant.
fn absorb<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let (_, number) = with_number(r, op)?;
    let constant = r.operands(op.into())[1];
    (absorbing(graph::function(r, op.into())?, number.element())? == number).then(|| r.replace(op, [constant]))
}

/// The integer that a function gives whenever that is one of its operands.
pub(super) fn absorbing(function: Function, element: Element) -> Option<Scalar> {
    match function {
        _ if element.is_float() => None,
        Function::Min => Some(Scalar::lowest(element)),
        Function::Max => Some(Scalar::highest(element)),
        Function::Or => Some(Scalar::int(element, -1)),
        Function::Mul | Function::And => Some(Scalar::int(element, 0)),
        _ => None,
    }
}

/// `x & x`, `max(x, x)` and their kin are `x`.
fn idempotent<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let x = repeated_operand(r, op)?;
    Some(r.replace(op, [x]))
}

/// For integers `x - x` and `x ^ x` are 0.
fn cancel<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    is_integer(r, repeated_operand(r, op)?).then(|| replace_by_number(r, op, 0))
}

/// `-(-x)` and its kin are `x`.
pub(super) fn inverses<Outer: OpType, Inner: OpType>(outer: Outer, r: &mut Rewriter) -> Option<Rewritten> {
    let inner = r.producer::<Inner>(r.operands(outer.into())[0])?;
    let x = r.operands(inner.into())[0];
    Some(r.replace(outer, [x]))
}

/// For floats `|-x|` is `|x|`, so that even functions of both share their work.
fn magnitude_of_negation(abs: Abs, r: &mut Rewriter) -> Option<Rewritten> {
    let x = r.producer::<Neg>(abs.operand(r))?.operand(r);
    (!is_integer(r, x)).then(|| replace_by(r, abs, Function::Abs, &[x]))
}

/// `x + 0` is `x`, unless `x` is -0.
fn add_positive_zero(add: Add, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, add)?;
    (number.bits() == 0 && is_never_negative_zero(r, x)).then(|| r.replace(add, [x]))
}

/// `x + -y` and `-y + x` are `x - y`.
fn add_negation(add: Add, r: &mut Rewriter) -> Option<Rewritten> {
    let difference = |x, negated| Some([x, r.producer::<Neg>(negated)?.operand(r)]);
    let operands = difference(add.lhs(r), add.rhs(r)).or_else(|| difference(add.rhs(r), add.lhs(r)))?;
    Some(replace_by(r, add, Function::Sub, &operands))
}

/// `x - -y` is `x + y`.
fn subtract_negation(sub: Sub, r: &mut Rewriter) -> Option<Rewritten> {
    let operands = [sub.lhs(r), r.producer::<Neg>(sub.rhs(r))?.operand(r)];
    Some(replace_by(r, sub, Function::Add, &operands))
}

/// For integers `(x + c) + d` is `x + (c + d)`, which keeps an unrolled counter one op from its start.
fn add_integer_constants(outer: Add, r: &mut Rewriter) -> Option<Rewritten> {
    let (sum, second) = with_number(r, outer).filter(|&(sum, _)| is_integer(r, sum))?;
    let (x, first) = with_number(r, r.producer::<Add>(sum)?)?;
    let total = filled_like(r, x, Function::Add.evaluate(&[first, second], first.element()));
    Some(replace_by(r, outer, Function::Add, &[x, total]))
}

/// For integers `x - c` is `x + -c`.
fn subtract_integer_constant(sub: Sub, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, sub).filter(|&(x, _)| is_integer(r, x))?;
    let negated = filled_like(r, x, Function::Neg.evaluate(&[number], number.element()));
    Some(replace_by(r, sub, Function::Add, &[x, negated]))
}

/// `x * -1` is `-x`.
fn multiply_by_minus_one(mul: Mul, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, mul)?;
    (number.to_f64() == -1.0).then(|| replace_by(r, mul, Function::Neg, &[x]))
}

/// `x / 1` is `x`.
fn divide_by_one(div: Div, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, div)?;
    (number.to_f64() == 1.0).then(|| r.replace(div, [x]))
}

/// `x / 4.0` is `x * 0.25`, where the type holds that reciprocal exactly.
fn divide_by_power_of_two(div: Div, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, number) = with_number(r, div).filter(|&(x, _)| !is_integer(r, x))?;
    let (divisor, reciprocal) = (number.to_f64(), Scalar::float(number.element(), 1.0 / number.to_f64()));
    let has_no_fraction = divisor.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    (has_no_fraction && reciprocal.to_f64() * divisor == 1.0).then(|| {
        let factor = filled_like(r, x, reciprocal);
        replace_by(r, div, Function::Mul, &[x, factor])
    })
}

/// The powers 0, 1, 2 and -1 are `1`, `x`, `x * x` and `1 / x`.
fn small_power(pow: Pow, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, exponent) = with_number(r, pow)?;
    match exponent.to_f64() {
        0.0 => Some(replace_by_number(r, pow, 1)),
        1.0 => Some(r.replace(pow, [x])),
        2.0 => Some(replace_by(r, pow, Function::Mul, &[x, x])),
        -1.0 if !is_integer(r, x) => {
            let one = filled_like(r, x, Scalar::int(exponent.element(), 1));
            Some(replace_by(r, pow, Function::Div, &[one, x]))
        }
        _ => None,
    }
}

/// An integer equals itself.
fn compare_with_itself(compare: Compare, r: &mut Rewriter) -> Option<Rewritten> {
    repeated_operand(r, compare).filter(|&x| is_integer(r, x))?;
    let holds = compare.predicate(r).holds(Some(Ordering::Equal));
    Some(replace_by_number(r, compare, holds.into()))
}

/// `c != false` is `c`.
fn differs_from_false(compare: Compare, r: &mut Rewriter) -> Option<Rewritten> {
    let (flag, number) = with_number(r, compare)?;
    let is_false = number.element() == Element::I1 && !number.is_true();
    (is_false && compare.predicate(r) == Predicate::Ne).then(|| r.replace(compare, [flag]))
}

/// `select(true, x, y)` is `x`, and `select(false, x, y)` is `y`.
fn select_on_constant(select: Select, r: &mut Rewriter) -> Option<Rewritten> {
    let chosen = if uniform(r, select.condition(r))?.is_true() { select.on_true(r) } else { select.on_false(r) };
    r.operands(select.op()).iter().all(|&other| same_shape(r, chosen, other)).then(|| r.replace(select, [chosen]))
}

/// `select(c, x, x)` is `x`.
fn select_between_equals(select: Select, r: &mut Rewriter) -> Option<Rewritten> {
    let x = select.on_true(r);
    (x == select.on_false(r) && same_shape(r, x, select.condition(r))).then(|| r.replace(select, [x]))
}
