//! The rules for assertions: the `check` ops, and the custom calls that are assertions too.

use terrace_core::{Attribute, Builder, Element, Result, Type, Value, bail, ensure};
use terrace_dialects::build::formula::{Operand, Term, formula};
use terrace_dialects::build::reductions::assert_all;
use terrace_dialects::build::tensors::{element_of, unify};
use terrace_dialects::scan;

use super::convert::rules;
use crate::ops::{self as hlo, check};

/// How near two elements must be.
#[derive(Clone, Copy)]
pub(super) enum Nearness {
    Equal,
    Absolute(f64),
    Ulps { least: usize, most: usize },
}

impl Nearness {
    fn tolerating(tolerance: Option<check::Tolerance>) -> Self {
        Self::Absolute(tolerance.map_or(1e-4, |tolerance| tolerance.0))
    }
}

rules! {
    check::ExpectEq => |op, b| expect(b, [op.lhs(b), op.rhs(b)], Nearness::Equal),
    check::ExpectAlmostEq => |op, b| expect(b, [op.lhs(b), op.rhs(b)], Nearness::tolerating(op.tolerance(b))),
    check::ExpectEqConst => |op, b| {
        let expected = b.constant(op.value(b));
        expect(b, [op.lhs(b), expected], Nearness::Equal)
    },
    check::ExpectAlmostEqConst => |op, b| {
        let expected = b.constant(op.value(b));
        expect(b, [op.lhs(b), expected], Nearness::tolerating(op.tolerance(b)))
    },
    check::ExpectClose => |op, b| {
        let (least, most) = (op.min_ulp_difference(b).unwrap_or(0), op.max_ulp_difference(b).unwrap_or(1));
        expect(b, [op.actual(b), op.expected(b)], Nearness::Ulps { least, most })
    },
}

/// JAX states what it assumes of dynamic sizes this way.
pub(super) fn shape_assertion(op: hlo::CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let is_truth = |&value: &Value| b.ty(value) == Type::scalar(Element::I1).to_tensor();
    let Some(holds) = op.inputs(b).into_iter().next().filter(is_truth) else {
        bail!("the first operand must be a tensor<i1>");
    };
    let message = b.attribute(op.op(), "error_message").and_then(Attribute::as_str);
    let message = message.unwrap_or("a shape assertion does not hold");
    // A message is fixed when the program is compiled, so the places that JAX leaves for sizes stay open.
    let message = (0..op.inputs(b).len()).fold(message.to_owned(), |text, n| text.replace(&format!("{{{n}}}"), "?"));
    let holds = element_of(b, holds);
    scan::Assert::build(b, holds, message);
    Ok(Vec::new())
}

pub(super) fn expect(b: &mut Builder, tensors: [Value; 2], nearness: Nearness) -> Result<Vec<Value>> {
    let [actual, expected] = tensors.map(|tensor| b.ty(tensor));
    ensure!(actual.element() == expected.element(), "the types differ: {actual} and {expected}");
    let tensors = unify(b, &tensors)?;
    let agree = formula(b, [tensors[0], tensors[1]], |[x, y]| are_near(x, y, nearness));
    let message = match nearness {
        Nearness::Equal => "check failed: the tensors are not equal".to_owned(),
        Nearness::Absolute(tolerance) => format!("check failed: the tensors differ by more than {tolerance}"),
        Nearness::Ulps { least, most } => format!("check failed: the tensors are not {least} to {most} ULP apart"),
    };
    assert_all(b, agree, &message)?;
    Ok(Vec::new())
}

/// Complex numbers are near if both their parts are. They are as many steps apart as the further parts.
fn are_near<'f>(x: Term<'f>, y: Term<'f>, nearness: Nearness) -> Term<'f> {
    match nearness {
        _ if x.element().is_integer() => x.eq(y),
        Nearness::Ulps { least, most } => {
            let distance = ulps_between(x, y);
            distance.ge(least as i64) & distance.le(most as i64)
        }
        _ if x.element().is_complex() => {
            are_near(x.real(), y.real(), nearness) & are_near(x.imag(), y.imag(), nearness)
        }
        Nearness::Equal => are_same(x, y),
        Nearness::Absolute(tolerance) => {
            are_same(x, y) | (x.convert(Element::F64) - y.convert(Element::F64)).abs().le(tolerance)
        }
    }
}

fn are_same<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    x.eq(y) | (x.nan() & y.nan())
}

/// How many steps lead from one float to another, as a `ui64`. What is not finite is furthest from all but itself.
fn ulps_between<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    if x.element().is_complex() {
        return ulps_between(x.real(), y.real()).max(ulps_between(x.imag(), y.imag()));
    }
    let [from, to] = [x, y].map(|x| x.abs().bitcast(x.element().to_unsigned()).convert(Element::U64));
    let distance = (from.max(to) - from.min(to)).unless(x.lt(0.0) ^ y.lt(0.0), from + to);
    (-1_i64).beside(distance).unless(x.finite() & y.finite(), distance).unless(are_same(x, y), 0)
}
