//! Reductions along axes.

use terrace_core::{Affine, Block, Builder, Element, Result, Scalar, Type, Value, ensure};

use super::broadcast::map;
use super::formula::formula;
use super::sizes;
use super::tensors::{iota, make, make_all, only_element, reshape, size_tensor};
use crate::graph::{self, Function, Predicate};
use crate::shape::{self, pick};

/// The function that does the work of `function` on a type. Booleans have no order of their own.
pub fn for_element(function: Function, element: Element) -> Result<Function> {
    let function = match (function, element) {
        (Function::Max | Function::Add, Element::I1) => Function::Or,
        (Function::Min | Function::Mul, Element::I1) => Function::And,
        _ => function,
    };
    ensure!(function.accepts(element), "it is not defined on {element}");
    Ok(function)
}

/// Combines the elements along some axes, which the result lacks.
pub fn reduce(b: &mut Builder, function: Function, tensor: Value, axes: &[usize]) -> Result<Value> {
    let (element, mut axes) = (b.ty(tensor).element(), axes.to_vec());
    if axes.is_empty() {
        return Ok(tensor);
    }
    axes.sort_unstable();
    let function = for_element(function, element)?;
    let identity = function.identity(element).filter(|_| function != Function::Add);
    let (start, combiner) =
        (b.constant(identity.unwrap_or(Scalar::int(element, 0))), graph::combiner(b, function, element));
    make(b, graph::Reduce::state(&[tensor], &[start], axes, combiner))
}

/// Puts dimensions of size 1 where a reduction took some away.
pub fn keep_dims(b: &mut Builder, reduced: Value, axes: &[usize]) -> Result<Value> {
    let mut kept = shape::sizes(b, reduced).into_iter();
    let size = |d| if axes.contains(&d) { 1.into() } else { kept.next().unwrap_or_default() };
    let sizes: Vec<_> = (0..b.ty(reduced).rank() + axes.len()).map(size).collect();
    reshape(b, reduced, &sizes)
}

/// As [`reduce`], but the result broadcasts against the tensor.
pub fn reduce_keeping(b: &mut Builder, function: Function, tensor: Value, axes: &[usize]) -> Result<Value> {
    let reduced = reduce(b, function, tensor, axes)?;
    keep_dims(b, reduced, axes)
}

/// The mean along some axes, which the result lacks. That of no elements is 0.
pub fn mean(b: &mut Builder, tensor: Value, axes: &[usize]) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    let count = sizes::product(b, &pick(&sizes, axes));
    let count = sizes::max(b, &count, &1.into());
    let element = b.ty(tensor).element();
    if element.bits() == 64 && element.is_integer() {
        return wide_integer_mean(b, tensor, axes, &count);
    }
    let terms = if element.is_inexact() { tensor } else { graph::convert(b, tensor, Element::I64) };
    let operands = [reduce(b, Function::Add, terms, axes)?, size_tensor(b, &count, b.ty(terms).element())];
    map(b, operands, |[sum, count]| (sum / count).convert(element))
}

/// No type holds the sum, so each element is divided first, and the remainders are summed apart. Rounds toward zero.
fn wide_integer_mean(b: &mut Builder, tensor: Value, axes: &[usize], count: &Affine) -> Result<Value> {
    let count = size_tensor(b, count, b.ty(tensor).element());
    let quotients = map(b, [tensor, count], |[x, count]| x / count)?;
    let remainders = map(b, [tensor, count], |[x, count]| x % count)?;
    let operands = [reduce(b, Function::Add, quotients, axes)?, reduce(b, Function::Add, remainders, axes)?, count];
    map(b, operands, |[quotients, remainders, count]| {
        let whole = quotients + remainders / count;
        let rest = remainders % count;
        whole.unless(whole.gt(0) & rest.lt(0), whole - 1).unless(whole.lt(0) & rest.gt(0), whole + 1)
    })
}

/// The combiner of a value and its position that keeps the best value. NaN is the best of all. Among equals it keeps
/// the first position, or the last.
pub fn best_combiner(b: &mut Builder, element: Element, better: Predicate, last: bool) -> Block {
    b.region(&[element, Element::I64, element, Element::I64].map(Type::from), |b, arguments| {
        let (best, best_at, next, next_at) = (arguments[0], arguments[1], arguments[2], arguments[3]);
        let wins = formula(b, [best, best_at, next, next_at], |[best, best_at, next, next_at]| {
            let wins_ties = if last { next_at.gt(best_at) } else { next_at.lt(best_at) };
            let wins = next.compare(better, best) | (next.eq(best) & wins_ties);
            if element.is_inexact() { wins | (next.nan() & (best.eq(best) | wins_ties)) } else { wins }
        });
        let kept = [graph::Select::build(b, wins, next, best), graph::Select::build(b, wins, next_at, best_at)];
        graph::Yield::build(b, &kept);
    })
}

/// The position of the greatest element along an axis if `better` is `Gt`, and of the least if it is `Lt`.
pub fn arg_best(b: &mut Builder, tensor: Value, axis: usize, better: Predicate, last: bool) -> Result<Value> {
    let (element, sizes) = (b.ty(tensor).element(), shape::sizes(b, tensor));
    let worst = if better == Predicate::Gt { Scalar::lowest(element) } else { Scalar::highest(element) };
    let starts = [worst, Scalar::int(Element::I64, if last { -1 } else { i64::MAX })].map(|start| b.constant(start));
    let (positions, combiner) = (iota(b, &sizes, axis, Element::I64)?, best_combiner(b, element, better, last));
    Ok(make_all(b, graph::Reduce::state(&[tensor, positions], &starts, [axis], combiner))?[1])
}

/// Stops the program unless a tensor is true everywhere.
pub fn assert_all(b: &mut Builder, holds: Value, message: &str) -> Result<()> {
    let all = reduce(b, Function::And, holds, &Vec::from_iter(0..b.ty(holds).rank()))?;
    let all = only_element(b, all)?;
    sizes::assert(b, all, message);
    Ok(())
}
