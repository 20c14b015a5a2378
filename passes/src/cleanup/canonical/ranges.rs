//! The range that an integer is certain to lie in, and the comparisons, clamps and conversions which that makes needless.
//!
//! Frontends wrap negative indices around and then clamp them, although most are loop counters.

use std::ops::RangeInclusive;

use terrace_core::{Affine, Body, Element, Op, Patterns, Rewriter, Rewritten, Scalar, Value};
use terrace_dialects::graph::{self, Broadcast, Compare, Function, Iota, Max, Min, Predicate};
use terrace_dialects::scan::{For, Parallel, Scan};
use terrace_dialects::structured::{Generate, Nest};

use super::replace_by_number;

/// How many ops deep a question looks. Each op has at most two operands that count.
const DEPTH: usize = 6;

type Range = RangeInclusive<i128>;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(decided_comparison).add(decided_extreme::<Min>).add(decided_extreme::<Max>);
}

/// The ranges of a binary op's operands, if they are integers whose shapes need no check.
fn operand_ranges(body: &Body, op: Op) -> Option<[Range; 2]> {
    let operands: [Value; 2] = body.operands(op).try_into().ok()?;
    let is_plain = |&operand: &Value| body.ty(operand).is_static() && !body.ty(operand).element().is_float();
    operands.iter().all(is_plain).then(|| operands.map(|operand| range(body, operand, DEPTH)))
}

fn decided_comparison(compare: Compare, r: &mut Rewriter) -> Option<Rewritten> {
    let ([lhs, rhs], predicate) = (operand_ranges(r, compare.op())?, compare.predicate(r));
    let (least, greatest) = (lhs.start().cmp(rhs.end()), lhs.end().cmp(rhs.start()));
    let holds = predicate.holds(Some(least));
    let may_tie = least != greatest && matches!(predicate, Predicate::Eq | Predicate::Ne);
    (holds == predicate.holds(Some(greatest)) && !may_tie).then(|| replace_by_number(r, compare, holds.into()))
}

fn decided_extreme<T: terrace_core::OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let [lhs, rhs] = operand_ranges(r, op.into())?;
    let lesser = if lhs.end() <= rhs.start() { 0 } else { (rhs.end() <= lhs.start()).then_some(1)? };
    let chosen = r.operands(op.into())[if r.is::<Min>(op.into()) { lesser } else { 1 - lesser }];
    Some(r.replace(op, [chosen]))
}

/// Whether every element of an integer value is a number of another integer type too.
pub(crate) fn fits_in(body: &Body, value: Value, element: Element) -> bool {
    let is_integer = |element: Element| !element.is_float() && element != Element::I1;
    is_integer(element) && is_integer(body.ty(value).element()) && covers(&whole(element), &range(body, value, DEPTH))
}

fn whole(element: Element) -> Range {
    Scalar::lowest(element).to_i128()..=Scalar::highest(element).to_i128()
}

fn covers(outer: &Range, inner: &Range) -> bool {
    outer.start() <= inner.start() && inner.end() <= outer.end()
}

fn range(body: &Body, value: Value, depth: usize) -> Range {
    if let Some(number) = body.splat_value(value) {
        return number.to_i128()..=number.to_i128();
    }
    let whole = whole(body.ty(value).element());
    let exact = depth.checked_sub(1).and_then(|depth| match body.definer(value) {
        Some(op) => of_result(body, op, depth),
        None => of_counter(body, value, depth),
    });
    // Otherwise it may have wrapped around.
    exact.filter(|exact| !exact.is_empty() && covers(&whole, exact)).unwrap_or(whole)
}

/// The range of an op's result if nothing wraps.
fn of_result(body: &Body, op: Op, depth: usize) -> Option<Range> {
    let operands = body.operands(op);
    let bounds = |position: usize| range(body, operands[position], depth).into_inner();
    if let Some(iota) = body.cast::<Iota>(op) {
        return Some(0..=*of_expression(body, &iota.sizes(body)[iota.dimension(body)], depth).end() - 1);
    }
    let function = if body.is::<Broadcast>(op) { Function::Convert } else { graph::function(body, op)? };
    let divisor = || body.splat_value(operands[1]).map(Scalar::to_i128).filter(|&number| number > 0);
    let of_both = |first: usize, ends: fn([i128; 4]) -> Range| {
        let ((a, b), (c, d)) = (bounds(first), bounds(first + 1));
        ends([a, b, c, d])
    };
    Some(match function {
        _ if body.ty(operands[0]).element().is_float() => return None,
        Function::Convert if body.ty(body.result(op)).element() != Element::I1 => range(body, operands[0], depth),
        Function::Add => of_both(0, |[a, b, c, d]| a + c..=b + d),
        Function::Sub => of_both(0, |[a, b, c, d]| a - d..=b - c),
        Function::Min => of_both(0, |[a, b, c, d]| a.min(c)..=b.min(d)),
        Function::Max => of_both(0, |[a, b, c, d]| a.max(c)..=b.max(d)),
        Function::Select => of_both(1, |[a, b, c, d]| a.min(c)..=b.max(d)),
        Function::Mul if let (Some(factor), (a, b)) = (divisor(), bounds(0)) => {
            a.checked_mul(factor)?..=b.checked_mul(factor)?
        }
        Function::Div if let (Some(divisor), (a, b)) = (divisor(), bounds(0)) => a / divisor..=b / divisor,
        Function::Rem if let (Some(divisor), (a, b)) = (divisor(), bounds(0)) => {
            a.clamp(1 - divisor, 0)..=b.clamp(0, divisor - 1)
        }
        Function::And => 0..=divisor()?,
        _ => return None,
    })
}

/// The range of the position of a loop, or of an index of a structured op.
fn of_counter(body: &Body, value: Value, depth: usize) -> Option<Range> {
    let (region, position) = (body.scope(value)?, body.position(value));
    let op = body.owner(region).filter(|&op| body.blocks(op)[0] == region)?;
    let list = || body.index_list(op, 0);
    let (start, end) = if body.is::<Nest>(op) || body.is::<Generate>(op) {
        (0.into(), list().swap_remove(position))
    } else if position == 0 && body.is::<For>(op) {
        <[Affine; 2]>::try_from(list()).ok()?.into()
    } else {
        (position == 0 && (body.is::<Scan>(op) || body.is::<Parallel>(op))).then_some(())?;
        (0.into(), list().pop()?)
    };
    Some(*of_expression(body, &start, depth).start()..=*of_expression(body, &end, depth).end() - 1)
}

fn of_expression(body: &Body, expression: &Affine, depth: usize) -> Range {
    let (constant, whole) = (i128::from(expression.constant()), whole(Element::Index));
    let sum = expression.terms().iter().try_fold((constant, constant), |(least, greatest), &(term, factor)| {
        let ends = <[i128; 2]>::from(range(body, term, depth).into_inner()).map(|end| end * i128::from(factor));
        Some((least.checked_add(ends[0].min(ends[1]))?, greatest.checked_add(ends[0].max(ends[1]))?))
    });
    sum.map(|(least, greatest)| least..=greatest).filter(|sum| covers(&whole, sum)).unwrap_or(whole)
}
