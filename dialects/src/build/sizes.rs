//! Arithmetic on sizes that keeps them in one form, so that sizes which are equal mostly compare equal.
//!
//! It folds what can be decided, cancels common factors, and reuses an equal op rather than make another. The builder
//! must stand at the end of its block.

use std::ops::Add;

use terrace_core::{Affine, Body, Builder, Element, OpState, Result, Scalar, Type, Value, ensure};

use crate::graph::{self, Function, Predicate};
use crate::ranges::Ranges;
use crate::{index, scan};

/// The most factors that a product is taken apart into.
const MAX_FACTORS: usize = 8;

/// The result of an op on scalars, which may be one that has been made before.
pub fn shared(b: &mut Builder, state: OpState, ty: Type) -> Value {
    let operand = state.operands(0)[0];
    let is_visible = |op| b.parent(op) == b.block() || b.parent(op) == b.entry();
    let known = b.users(operand).find(|&op| *b.state(op) == state && b.ty(b.result(op)) == ty && is_visible(op));
    let op = known.unwrap_or_else(|| b.create(state.with_results([ty])));
    b.result(op)
}

/// Applies a function to scalars that it accepts.
pub fn apply(b: &mut Builder, function: Function, operands: &[Value], result: Element) -> Value {
    let constants: Vec<_> = operands.iter().map_while(|&operand| b.splat_value(operand)).collect();
    match function {
        _ if constants.len() == operands.len() => b.constant(function.evaluate(&constants, result)),
        Function::Select if let Some(condition) = constants.first() => {
            operands[if condition.is_true() { 1 } else { 2 }]
        }
        Function::Convert if b.ty(operands[0]).element() == result => operands[0],
        _ => shared(b, function.state(operands), result.into()),
    }
}

/// A scalar in another element type.
pub fn convert(b: &mut Builder, scalar: Value, element: Element) -> Value {
    apply(b, Function::Convert, &[scalar], element)
}

fn on_indices(b: &mut Builder, function: Function, operands: &[Value]) -> Value {
    apply(b, function, operands, Element::Index)
}

/// The `index` that an expression is.
pub fn value(b: &mut Builder, size: &Affine) -> Value {
    let mut terms = size.terms().to_vec();
    terms.sort_unstable();
    let mut addends = Vec::new();
    for (term, coefficient) in terms {
        let factor = (coefficient != 1).then(|| b.index(coefficient));
        addends.push(factor.map_or(term, |factor| on_indices(b, Function::Mul, &[term, factor])));
    }
    if size.constant() != 0 || addends.is_empty() {
        addends.push(b.index(size.constant()));
    }
    addends[1..].iter().fold(addends[0], |sum, &addend| on_indices(b, Function::Add, &[sum, addend]))
}

/// A size as a scalar of any type.
pub fn to_scalar(b: &mut Builder, size: &Affine, element: Element) -> Value {
    let size = value(b, size);
    convert(b, size, element)
}

/// The size that a scalar is. One that was made by [`to_scalar`] is taken to have fitted its type.
pub fn of_scalar(b: &mut Builder, scalar: Value) -> Affine {
    let index = match (graph::application(b, scalar), b.ty(scalar).element()) {
        (Some((Function::Convert, &[size])), Element::I32 | Element::I64) if b.ty(size) == Type::index() => size,
        (_, Element::U64) => index::from_integer(b, scalar),
        _ => convert(b, scalar, Element::Index),
    };
    index::expand(b, &index.into())
}

/// Whether `rhs` is certain to exceed `lhs` by at least `margin`.
pub fn proves(body: &mut Body, lhs: &Affine, rhs: &Affine, margin: i64) -> bool {
    match (lhs.as_constant(), rhs.as_constant()) {
        (Some(lhs), Some(rhs)) => i128::from(rhs) - i128::from(lhs) >= margin.into(),
        _ => Ranges::default().proves(body, lhs, rhs, margin),
    }
}

/// The `i1` that compares two sizes. It is a constant if the outcome is certain.
pub fn compare(b: &mut Builder, predicate: Predicate, lhs: &Affine, rhs: &Affine) -> Value {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let differ = proves(b, lhs, rhs, 1) || proves(b, rhs, lhs, 1);
    let possible = [(Less, !proves(b, rhs, lhs, 0)), (Equal, !differ), (Greater, !proves(b, lhs, rhs, 0))];
    let mut outcomes = possible.into_iter().filter(|order| order.1).map(|order| predicate.holds(Some(order.0)));
    match outcomes.next() {
        Some(first) if outcomes.all(|other| other == first) => b.constant(Scalar::from(first)),
        _ => {
            let operands = [value(b, lhs), value(b, rhs)];
            apply(b, Function::Compare(predicate), &operands, Element::I1)
        }
    }
}

/// One of two sizes, as an `i1` chooses.
pub fn select(b: &mut Builder, condition: Value, on_true: &Affine, on_false: &Affine) -> Affine {
    match b.splat_value(condition) {
        Some(known) if known.is_true() => on_true.clone(),
        None if on_true != on_false => {
            let operands = [condition, value(b, on_true), value(b, on_false)];
            on_indices(b, Function::Select, &operands).into()
        }
        _ => on_false.clone(),
    }
}

/// Stops the program unless an `i1` holds.
pub fn assert(b: &mut Builder, condition: Value, message: &str) {
    if b.splat_value(condition) != Some(true.into()) {
        scan::Assert::build(b, condition, message);
    }
}

/// Requires a comparison to hold: now if that can be decided, and else at run time.
pub fn require(b: &mut Builder, lhs: &Affine, predicate: Predicate, rhs: &Affine, message: &str) -> Result<()> {
    let holds = compare(b, predicate, lhs, rhs);
    ensure!(b.splat_value(holds) != Some(false.into()), "{message}");
    assert(b, holds, message);
    Ok(())
}

/// The lesser of two sizes if `function` is `Min`, and else the greater.
fn extreme(b: &mut Builder, function: Function, lhs: &Affine, rhs: &Affine) -> Affine {
    if let Some([low, high]) = [[lhs, rhs], [rhs, lhs]].into_iter().find(|[low, high]| proves(b, low, high, 0)) {
        return if function == Function::Min { low } else { high }.clone();
    }
    let mut operands = [value(b, lhs), value(b, rhs)];
    operands.sort_by_key(|&operand| (b.splat_value(operand).is_some(), operand));
    on_indices(b, function, &operands).into()
}

/// The lesser of two sizes.
pub fn min(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    extreme(b, Function::Min, lhs, rhs)
}

/// The greater of two sizes.
pub fn max(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    extreme(b, Function::Max, lhs, rhs)
}

/// A position in a dimension of `size`. A negative one counts from the end.
pub fn from_end(b: &mut Builder, position: &Affine, size: &Affine) -> Affine {
    let is_negative = compare(b, Predicate::Lt, position, &0.into());
    select(b, is_negative, &(position.clone() + size), position)
}

/// A size as a number times some values.
struct Factors(i64, Vec<Value>);

fn gcd(x: u64, y: u64) -> u64 {
    if y == 0 { x } else { gcd(y, x % y) }
}

impl Factors {
    fn of(b: &mut Builder, size: &Affine) -> Self {
        if let Some(number) = size.as_constant() {
            return Self(number, Vec::new());
        }
        let common = size.terms().iter().fold(size.constant().unsigned_abs(), |x, term| gcd(x, term.1.unsigned_abs()));
        let common = i64::try_from(common).unwrap_or(1);
        let terms = size.terms().iter().map(|&(term, coefficient)| Affine::from(term) * (coefficient / common));
        let mut factors = vec![value(b, &terms.fold((size.constant() / common).into(), Affine::add))];
        while let Some((Function::Mul, &[rest, last])) = graph::application(b, factors[0])
            && b.splat_value(last).is_none()
            && factors.len() < MAX_FACTORS
        {
            factors[0] = rest;
            factors.push(last);
        }
        Self(common, factors)
    }

    fn product(mut self, b: &mut Builder) -> Affine {
        self.1.sort_unstable();
        let product = self.1.into_iter().reduce(|product, factor| on_indices(b, Function::Mul, &[product, factor]));
        product.map_or(1.into(), |product| index::expand(b, &product.into())) * self.0
    }
}

/// The product of two sizes.
pub fn mul(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    let (lhs, rhs) = (Factors::of(b, lhs), Factors::of(b, rhs));
    Factors(lhs.0.wrapping_mul(rhs.0), [lhs.1, rhs.1].concat()).product(b)
}

/// The product of any number of sizes.
pub fn product(b: &mut Builder, factors: &[Affine]) -> Affine {
    factors.iter().fold(1.into(), |product, factor| mul(b, &product, factor))
}

/// The quotient, rounded toward zero. A factor of both cancels, even if it turns out to be zero.
pub fn div(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Affine {
    let (mut lhs, mut rhs) = (Factors::of(b, lhs), Factors::of(b, rhs));
    rhs.1.retain(|factor| lhs.1.iter().position(|other| other == factor).map(|found| lhs.1.remove(found)).is_none());
    let common = i64::try_from(gcd(lhs.0.unsigned_abs(), rhs.0.unsigned_abs())).unwrap_or(1).max(1);
    let [lhs, rhs] = [lhs, rhs].map(|Factors(number, values)| Factors(number / common, values).product(b));
    if rhs == 1 || lhs == 0 {
        return lhs;
    }
    let operands = [value(b, &lhs), value(b, &rhs)];
    let quotient = on_indices(b, Function::Div, &operands);
    index::expand(b, &quotient.into())
}

/// The quotient of a size that is not negative, rounded up.
pub fn div_up(b: &mut Builder, size: &Affine, divisor: i64) -> Affine {
    div(b, &(size.clone() + (divisor - 1)), &divisor.into())
}
