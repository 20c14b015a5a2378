//! What the integers and the tests in a loop come to in the interior of its range, and what that assumes.
//!
//! An integer becomes a linear expression in the positions of loops and in integers from outside. Those may have any type, so
//! an expression goes into an op only through [`as_index`]. Nothing here wraps: every term is assumed to be within [`LIMIT`],
//! and an expression with large coefficients is given up.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Element, Type, Value};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::ranges::{Interval, Ranges, checked_add};
use terrace_dialects::scan::For;
use terrace_dialects::shape;

use crate::cost::ASSUMED_SIZE;

/// The greatest magnitude of a term. No size exceeds it.
const LIMIT: i64 = 1 << 40;
/// The most that the magnitudes of an expression's coefficients add up to, which keeps it far from the ends of an `index`.
const MAX_WEIGHT: u64 = 1 << 20;
/// The step at which a test is tried, to guess its usual outcome. An estimate: it is past the border of most stencils.
const TYPICAL_STEP: i64 = 4;
/// How many ops deep a value is expanded. A guard on compile time.
const DEPTH: usize = 24;

#[derive(Clone, PartialEq)]
pub(super) enum Assumption {
    /// An expression in the loop's own position and in outer integers is not negative.
    NotNegative(Affine),
    /// An outer `i1` is true.
    Holds(Value),
}

/// Something that is so if all of some assumptions are.
#[derive(Clone)]
pub(super) struct Provided<T> {
    pub(super) outcome: T,
    pub(super) assumptions: Vec<Assumption>,
}

impl<T> Provided<T> {
    /// Gives the outcome, and adds the assumptions to a list.
    pub(super) fn assume(self, list: &mut Vec<Assumption>) -> T {
        for assumption in self.assumptions {
            if !list.contains(&assumption) {
                list.push(assumption);
            }
        }
        self.outcome
    }
}

/// Runs a question that notes its assumptions in a list of its own, which is dropped if it finds no answer.
pub(super) fn provided<T>(question: impl FnOnce(&mut Vec<Assumption>) -> Option<T>) -> Option<Provided<T>> {
    let mut assumptions = Vec::new();
    question(&mut assumptions).map(|outcome| Provided { outcome, assumptions })
}

/// The analysis of one loop, with those inside it.
pub(super) struct Analysis<'a> {
    pub(super) body: &'a mut Body,
    repeat: For,
    ranges: Ranges,
    integers: FxHashMap<Value, Option<Provided<Affine>>>,
    depth: usize,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(body: &'a mut Body, repeat: For) -> Self {
        Self { body, repeat, ranges: Ranges::default(), integers: FxHashMap::default(), depth: 0 }
    }

    /// An index expression, in the terms of this analysis.
    pub(super) fn index(&mut self, expression: &Affine, list: &mut Vec<Assumption>) -> Option<Affine> {
        let mut sum = Affine::from(expression.constant());
        for &(term, coefficient) in expression.terms() {
            sum = checked_add(&sum, &self.integer(term, list)?, coefficient)?;
        }
        Some(sum).filter(is_modest)
    }

    /// Assumes that an index names an element of an outer buffer.
    pub(super) fn assume_inside(&mut self, buffer: Value, index: &[Affine], list: &mut Vec<Assumption>) -> Option<()> {
        if self.is_inner(buffer) {
            return None;
        }
        for (dimension, position) in index.iter().enumerate() {
            let size = self.ranges.size(self.body, buffer, dimension);
            let (position, size) = (self.index(position, list)?, self.index(&size, list)?);
            self.assume_not_negative(size - &position - 1, list)?;
            self.assume_not_negative(position, list)?;
        }
        Some(())
    }

    /// Assumes that an `i1` is true.
    pub(super) fn assume_true(&mut self, condition: Value, list: &mut Vec<Assumption>) -> Option<()> {
        match graph::application(self.body, condition) {
            Some((Function::Compare(Predicate::Eq), &[lhs, rhs])) if lhs == rhs && self.is_integer(lhs) => Some(()),
            _ if !self.is_inner(condition) => {
                Provided { outcome: Some(()), assumptions: vec![Assumption::Holds(condition)] }.assume(list)
            }
            Some((Function::And, &[lhs, rhs])) => {
                self.deeper(|it| it.assume_true(lhs, list).and_then(|()| it.assume_true(rhs, list)))
            }
            Some((Function::Compare(predicate), &[lhs, rhs])) => {
                let difference = self.integer(lhs, list)? - self.integer(rhs, list)?;
                self.assume_comparison(predicate, difference, true, list)
            }
            _ => None,
        }
    }

    /// The outcome that a test of the positions has at most steps, which is then assumed.
    pub(super) fn test(&mut self, condition: Value, list: &mut Vec<Assumption>) -> Option<bool> {
        let (function, operands) = graph::application(self.body, condition)?;
        match (function, operands) {
            (Function::Not, &[operand]) => self.deeper(|it| it.test(operand, list)).map(|holds| !holds),
            (Function::And | Function::Or, &[lhs, rhs]) => {
                let (lhs, rhs) = self.deeper(|it| Some((it.test(lhs, list)?, it.test(rhs, list)?)))?;
                Some(if function == Function::And { lhs && rhs } else { lhs || rhs })
            }
            (Function::Compare(predicate), &[lhs, rhs]) => {
                // An unsigned comparison of a position is how a scatter tests its range.
                let is_range_test = predicate == Predicate::Lt && self.body.ty(lhs) == Element::U64.into();
                let difference = self.integer(lhs, list)? - self.integer(rhs, list)?;
                let holds = is_range_test || predicate.holds(Some(self.typical(&difference).cmp(&0)));
                if !is_range_test && !self.varies(&difference) {
                    return None;
                }
                self.assume_comparison(predicate, difference, holds, list).map(|()| holds)
            }
            _ => None,
        }
    }

    /// Assumes the outcome of comparing a difference with zero.
    fn assume_comparison(
        &mut self,
        predicate: Predicate,
        difference: Affine,
        holds: bool,
        list: &mut Vec<Assumption>,
    ) -> Option<()> {
        let opposite = difference.clone() * -1;
        match (predicate, holds) {
            (Predicate::Ge, true) | (Predicate::Lt, false) => self.assume_not_negative(difference, list),
            (Predicate::Gt, true) | (Predicate::Le, false) => self.assume_not_negative(difference - 1, list),
            (Predicate::Le, true) | (Predicate::Gt, false) => self.assume_not_negative(opposite, list),
            (Predicate::Lt, true) | (Predicate::Ge, false) => self.assume_not_negative(opposite - 1, list),
            (Predicate::Eq, true) | (Predicate::Ne, false) => {
                self.assume_not_negative(difference, list).and_then(|()| self.assume_not_negative(opposite, list))
            }
            (Predicate::Ne, true) | (Predicate::Eq, false) => {
                let positive = if self.typical(&difference) > 0 { difference } else { opposite };
                self.assume_not_negative(positive - 1, list)
            }
            _ => None,
        }
    }

    /// Assumes it at every step of the inner loops, unless that cannot be so.
    fn assume_not_negative(&mut self, mut expression: Affine, list: &mut Vec<Assumption>) -> Option<()> {
        let own = self.repeat.position(self.body);
        while let Some(&(position, coefficient)) =
            expression.terms().iter().find(|&&(term, _)| term != own && self.is_inner(term))
        {
            let [lower, upper] = self.bounds(position, list)?;
            let worst = if coefficient > 0 { lower } else { upper - 1 };
            expression = checked_add(&expression, &(worst - Affine::from(position)), coefficient).filter(is_modest)?;
        }
        let [lower, upper] = self.bounds(own, list)?;
        let slope = expression.coefficient(own);
        let [worst, best] = if slope > 0 { [lower, upper - 1] } else { [upper - 1, lower] };
        let [least, most] = [worst, best].map(|end| checked_add(&expression, &(end - Affine::from(own)), slope));
        if !is_modest(&expression) || self.ranges.of_sum(self.body, &most?).most < 0 {
            return None;
        }
        if self.ranges.of_sum(self.body, &least?).least < 0 {
            Provided { outcome: (), assumptions: vec![Assumption::NotNegative(expression)] }.assume(list);
        }
        Some(())
    }

    /// The bounds of the loop that has a position.
    fn bounds(&mut self, position: Value, list: &mut Vec<Assumption>) -> Option<[Affine; 2]> {
        let bounds = self.loop_of(position)?.bounds(self.body);
        Some([self.index(&bounds[0], list)?, self.index(&bounds[1], list)?])
    }

    fn loop_of(&self, position: Value) -> Option<For> {
        let repeat = self.body.cast::<For>(self.body.owner(self.body.scope(position)?)?)?;
        (repeat.position(self.body) == position).then_some(repeat)
    }

    fn integer(&mut self, value: Value, list: &mut Vec<Assumption>) -> Option<Affine> {
        if !self.integers.contains_key(&value) {
            let found = provided(|list| self.deeper(|it| it.expand(value, list)).filter(is_modest));
            self.integers.insert(value, found);
        }
        Some(self.integers[&value].clone()?.assume(list))
    }

    fn expand(&mut self, value: Value, list: &mut Vec<Assumption>) -> Option<Affine> {
        if !self.is_integer(value) {
            return None;
        }
        if let Some(constant) = self.body.splat_value(value) {
            return Some(i64::try_from(constant.to_i128()).ok()?.into());
        }
        if !self.is_inner(value) {
            return self.outer_integer(value, list);
        }
        let Some((function, operands)) = graph::application(self.body, value) else {
            // The position of a loop is within the limit if its bounds are single terms, or sums of a few.
            let bounds = self.bounds(value, list)?;
            let is_short = |bound: &Affine| weight(bound) <= 2 && bound.constant().abs() <= LIMIT;
            let inner = bounds.iter().flat_map(Affine::terms).filter(|&&(term, _)| self.is_inner(term));
            let is_shallow = inner.clone().all(|&(term, _)| term == self.repeat.position(self.body));
            return (bounds.iter().all(is_short) && is_shallow).then(|| value.into());
        };
        let exact = match (function, &operands.to_vec()[..]) {
            (Function::Select, &[condition, on_true, on_false]) => {
                let chosen = if self.test(condition, list)? { on_true } else { on_false };
                self.integer(chosen, list)?
            }
            (Function::Convert, &[operand]) => self.integer(operand, list)?,
            (Function::Neg, &[operand]) => self.integer(operand, list)? * -1,
            (_, &[lhs, rhs]) => {
                let (lhs, rhs) = (self.integer(lhs, list)?, self.integer(rhs, list)?);
                self.combine(function, lhs, rhs, list)?
            }
            _ => return None,
        };
        // The ends of a type of 64 bits are out of reach, but for zero.
        let all = Interval::of_type(self.body.ty(value).element());
        if all.least >= (-LIMIT).into() {
            self.assume_not_negative(exact.clone() - all.least as i64, list)?;
        }
        if all.most <= LIMIT.into() {
            self.assume_not_negative(Affine::from(all.most as i64) - &exact, list)?;
        }
        Some(exact)
    }

    fn combine(&mut self, function: Function, lhs: Affine, rhs: Affine, list: &mut Vec<Assumption>) -> Option<Affine> {
        match function {
            Function::Add => Some(lhs + rhs),
            Function::Sub => Some(lhs - rhs),
            Function::Mul if let Some(factor) = rhs.as_constant() => checked_add(&0.into(), &lhs, factor),
            Function::Mul => checked_add(&0.into(), &rhs, lhs.as_constant()?),
            // A clamp is taken to leave the position as it is.
            Function::Min | Function::Max if self.varies(&lhs) != self.varies(&rhs) => {
                let (position, limit) = if self.varies(&lhs) { (lhs, rhs) } else { (rhs, lhs) };
                let room = (limit - &position) * if function == Function::Min { 1 } else { -1 };
                self.assume_not_negative(room, list).map(|()| position)
            }
            _ => None,
        }
    }

    /// An integer from outside is a term, or a sum of sizes in their one form.
    fn outer_integer(&mut self, value: Value, list: &mut Vec<Assumption>) -> Option<Affine> {
        let mut expression = Affine::from(value);
        if self.body.ty(value) == Type::index() {
            expression = Some(self.ranges.normalize(self.body, &expression)).filter(is_modest).unwrap_or(expression);
        } else if let Some((Function::Convert, &[source])) = graph::application(self.body, value)
            && self.ranges.fits_in(self.body, source, self.body.ty(value).element())
        {
            return self.integer(source, list);
        } else if self.body.ty(value) == Element::U64.into() {
            return None;
        }
        for &(term, _) in expression.terms() {
            let known = self.ranges.of(self.body, term);
            for (sign, end) in [(1, known.least), (-1, known.most)] {
                if end.abs() > LIMIT.into() {
                    let assumptions = vec![Assumption::NotNegative(Affine::from(term) * sign + LIMIT)];
                    Provided { outcome: (), assumptions }.assume(list);
                }
            }
        }
        Some(expression)
    }

    /// A guess at an expression's value a few steps into long loops. A bad guess costs only speed.
    fn typical(&self, expression: &Affine) -> i64 {
        let bounds = self.repeat.bounds(self.body);
        expression.evaluate(|term| match self.loop_of(term) {
            Some(repeat) => repeat.bounds(self.body)[0].constant().wrapping_add(TYPICAL_STEP),
            None if shape::queried(self.body, term).is_some() || bounds[1].coefficient(term) != 0 => ASSUMED_SIZE,
            None => 0,
        })
    }

    fn deeper<T>(&mut self, question: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let answer = if self.depth <= DEPTH { question(self) } else { None };
        self.depth -= 1;
        answer
    }

    fn is_integer(&self, value: Value) -> bool {
        let ty = self.body.ty(value);
        ty.is_scalar() && !ty.element().is_inexact() && ty.element() != Element::I1
    }

    fn is_inner(&self, value: Value) -> bool {
        self.body.is_defined_in(value, self.repeat.op())
    }

    /// Whether an expression has a term that an op in the loop computes.
    pub(super) fn is_computed(&self, expression: &Affine) -> bool {
        expression.terms().iter().any(|&(term, _)| self.is_inner(term) && self.body.definer(term).is_some())
    }

    fn varies(&self, expression: &Affine) -> bool {
        expression.terms().iter().any(|&(term, _)| self.is_inner(term))
    }
}

fn weight(expression: &Affine) -> u64 {
    expression.terms().iter().fold(0, |sum, &(_, coefficient)| sum.saturating_add(coefficient.unsigned_abs()))
}

/// Whether an expression stays far from wrapping. A position is at most eight times the limit.
fn is_modest(expression: &Affine) -> bool {
    weight(expression) <= MAX_WEIGHT / 8 && expression.constant().unsigned_abs() <= LIMIT as u64 * MAX_WEIGHT
}

/// The same expression on values of type `index`. The builder stands before the loop.
pub(super) fn as_index(b: &mut Builder, converted: &mut FxHashMap<Value, Value>, expression: &Affine) -> Affine {
    expression
        .substitute(|term| (*converted.entry(term).or_insert_with(|| graph::convert(b, term, Element::Index))).into())
}
