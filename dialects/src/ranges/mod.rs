//! The range analysis: the interval that an integer is certain to lie in, and the comparisons which that decides.
//!
//! Intervals start at constants, sizes and the positions of loops, and pass through arithmetic for as long as nothing
//! can wrap. The interval of a tensor holds all of its elements. To compare two expressions, the positions of loops in
//! their difference are replaced by their worst bounds, which proves `%i < %n` inside `scan.for %i = 0 to %n` whatever
//! `%n` is.

mod interval;
mod sizes;

pub use interval::Interval;
use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Element, Type, Value};

use crate::graph::{self, Broadcast, Function, Iota, Predicate};
use crate::scan::{Assert, For, Parallel, Scan};
use crate::shape;
use crate::structured::{Generate, Nest};

/// How many ops, or loops, deep a question looks. A guard on compile time.
const DEPTH: usize = 12;

/// How many users of a size are searched for an assertion. A guard on compile time.
const MAX_USERS: usize = 128;

/// The analysis of one function. It works on demand, and remembers what it finds.
#[derive(Default)]
pub struct Ranges {
    /// The interval of each value, and how deep the search for it went.
    intervals: FxHashMap<Value, (Interval, usize)>,
    /// The one expression of each dimension's size.
    sizes: FxHashMap<(Value, usize), Affine>,
    trusts_assertions: bool,
}

impl Ranges {
    /// An analysis that also takes a size to be within the limit that its block asserts. It must not decide comparisons
    /// for a rewrite, or each such assertion would prove itself.
    pub fn trusting_assertions() -> Self {
        Self { trusts_assertions: true, ..Self::default() }
    }

    /// The interval of an integer, or of the elements of a tensor of integers.
    pub fn of(&mut self, body: &Body, value: Value) -> Interval {
        self.interval(body, value, DEPTH)
    }

    /// The interval of an expression over integers of any types, as if it were computed without wrapping.
    pub fn of_sum(&mut self, body: &Body, expression: &Affine) -> Interval {
        self.sum(body, expression, DEPTH).unwrap_or(Interval::UNBOUNDED)
    }

    /// Whether a value holds integers that are all numbers of another integer type too.
    pub fn fits_in(&mut self, body: &Body, value: Value, element: Element) -> bool {
        element.is_integer() && body.ty(value).element().is_integer() && self.of(body, value).fits(element)
    }

    /// Whether `rhs` is certain to exceed `lhs` by at least `margin`. It proves the most of [normalized](Self::normalize)
    /// expressions, and may make ops that ask for the sizes in the bounds of loops.
    pub fn proves(&mut self, body: &mut Body, lhs: &Affine, rhs: &Affine, margin: i64) -> bool {
        if lhs == rhs {
            return margin <= 0;
        }
        if self.index(body, lhs, DEPTH).is_none() || self.index(body, rhs, DEPTH).is_none() {
            return false;
        }
        let mut difference = checked_add(rhs, lhs, -1);
        for _ in 0..DEPTH {
            let Some(current) = difference else { break };
            if self.of_sum(body, &current).least >= margin.into() {
                return true;
            }
            difference = self.without_position(body, &current);
        }
        false
    }

    /// A lower bound of an expression, in which the position of its innermost loop is replaced by a bound.
    fn without_position(&mut self, body: &mut Body, expression: &Affine) -> Option<Affine> {
        let depth = |position: Value| Some(body.ancestors(body.owner(body.scope(position)?)?).count());
        let positions = expression.terms().iter().filter_map(|&term| Some((term, loop_bounds(body, term.0)?)));
        let ((position, coefficient), [lower, upper]) = positions.max_by_key(|(term, _)| depth(term.0))?;
        let bound = self.normalize(body, if coefficient > 0 { &lower } else { &upper });
        self.index(body, &bound, DEPTH)?;
        let worst = checked_add(&bound, &i64::from(coefficient < 0).into(), -1)?;
        checked_add(&(expression.clone() - Affine::from(position) * coefficient), &worst, coefficient)
    }

    fn sum(&mut self, body: &Body, expression: &Affine, depth: usize) -> Option<Interval> {
        expression.terms().iter().try_fold(Interval::point(expression.constant()), |sum, &(term, coefficient)| {
            let scaled = self.interval(body, term, depth).combine(Interval::point(coefficient), i128::checked_mul)?;
            sum.combine(scaled, i128::checked_add)
        })
    }

    /// The interval of an index expression, unless it may wrap.
    fn index(&mut self, body: &Body, expression: &Affine, depth: usize) -> Option<Interval> {
        self.sum(body, expression, depth).filter(|sum| sum.fits(Element::Index))
    }

    fn interval(&mut self, body: &Body, value: Value, depth: usize) -> Interval {
        if let Some(constant) = body.splat_value(value) {
            return Interval::point(constant.to_i128());
        }
        if let Some(&(known, searched)) = self.intervals.get(&value)
            && searched >= depth
        {
            return known;
        }
        let element = body.ty(value).element();
        let unwrapped = depth.checked_sub(1).and_then(|depth| self.derive(body, value, depth));
        let interval = unwrapped.filter(|it| it.fits(element)).unwrap_or_else(|| Interval::of_type(element));
        self.intervals.insert(value, (interval, depth));
        interval
    }

    /// The interval of a value, if the op that gives it does not wrap.
    fn derive(&mut self, body: &Body, value: Value, depth: usize) -> Option<Interval> {
        if let Some((function, operands)) = graph::application(body, value) {
            return self.of_function(body, function, operands, depth);
        }
        if let Some(broadcast) = body.producer::<Broadcast>(value) {
            return Some(self.interval(body, broadcast.input(body), depth));
        }
        if let Some((source, _)) = shape::queried(body, value) {
            let others: i64 = body.ty(source).shape().iter().filter_map(|size| Some(size.get()?.max(1))).product();
            let asserted = self.trusts_assertions.then(|| asserted_limit(body, value)).flatten();
            return Some(Interval::new(0, asserted.unwrap_or(i64::MAX).min(Type::MAX_ELEMENTS / others)));
        }
        let bounds = match body.producer::<Iota>(value) {
            Some(iota) => [0.into(), iota.sizes(body).swap_remove(iota.dimension(body))],
            None => loop_bounds(body, value)?,
        };
        let any = Interval::of_type(Element::Index);
        let [lower, upper] = bounds.map(|bound| self.index(body, &bound, depth).unwrap_or(any));
        Some(Interval::new(lower.least, lower.least.max(upper.most - 1)))
    }

    fn of_function(&mut self, body: &Body, function: Function, operands: &[Value], depth: usize) -> Option<Interval> {
        if body.ty(operands[0]).element().is_inexact() {
            return None;
        }
        let mut operand = |position: usize| self.interval(body, operands[position], depth);
        match function {
            Function::Convert => Some(operand(0)),
            Function::Select => Some(operand(1).hull(operand(2))),
            Function::Add => operand(0).combine(operand(1), i128::checked_add),
            Function::Sub => operand(0).combine(operand(1), i128::checked_sub),
            Function::Mul => operand(0).combine(operand(1), i128::checked_mul),
            Function::Min => operand(0).combine(operand(1), |x, y| Some(x.min(y))),
            Function::Max => operand(0).combine(operand(1), |x, y| Some(x.max(y))),
            Function::Div if operand(1).least > 0 => operand(0).combine(operand(1), i128::checked_div),
            Function::Rem if operand(1).least > 0 => {
                // A remainder has the sign of its dividend, and is no further from zero.
                let dividend = operand(0);
                let largest = operand(1).most - 1;
                Some(Interval::new(dividend.least.clamp(-largest, 0), dividend.most.clamp(0, largest)))
            }
            Function::And if operand(1).least >= 0 => Some(Interval::new(0, operand(1).most)),
            _ => None,
        }
    }
}

/// For the position of a loop or an index of a structured op, its first value and one that it stays below.
fn loop_bounds(body: &Body, position: Value) -> Option<[Affine; 2]> {
    let block = body.scope(position).filter(|_| body.definer(position).is_none())?;
    let owner = body.owner(block).filter(|&owner| body.blocks(owner)[0] == block)?;
    if body.is::<Generate>(owner) || body.is::<Nest>(owner) || body.is::<Parallel>(owner) {
        return Some([0.into(), body.index_list(owner, 0).swap_remove(body.position(position))]);
    }
    if body.position(position) != 0 {
        return None;
    }
    if let Some(scan) = body.cast::<Scan>(owner) {
        return Some([0.into(), scan.steps(body).pop().unwrap_or(i64::MAX.into())]);
    }
    let counted = body.cast::<For>(owner)?;
    let [lower, upper] = counted.bounds(body).try_into().ok()?;
    let after_last = counted.trip_count(body).map(|steps| lower.clone() + (steps - 1) * counted.step(body) + 1);
    Some([lower, after_last.unwrap_or(upper)])
}

/// The least constant that a size's own block asserts it not to exceed.
fn asserted_limit(body: &Body, size: Value) -> Option<i64> {
    let limits = body.users(size).take(MAX_USERS).filter_map(|user| {
        let holds = *body.results(user).first()?;
        let (Function::Compare(Predicate::Le), &[lhs, limit]) = graph::application(body, holds)? else { return None };
        let is_asserted = body.users(holds).any(|op| body.is::<Assert>(op) && body.parent(op) == body.scope(size));
        body.splat_value(limit).filter(|_| lhs == size && is_asserted)
    });
    limits.map(|limit| limit.to_i64().max(0)).min()
}

/// `base + other * factor`, unless one of its numbers may wrap.
pub fn checked_add(base: &Affine, other: &Affine, factor: i64) -> Option<Affine> {
    let is_exact = |a: i64, b: i64| b.checked_mul(factor).and_then(|scaled| scaled.checked_add(a)).is_some();
    let terms_are_exact =
        other.terms().iter().all(|&(term, coefficient)| is_exact(base.coefficient(term), coefficient));
    (terms_are_exact && is_exact(base.constant(), other.constant())).then(|| base.clone() + other.clone() * factor)
}
