//! Sees the integers in and around a loop as linear expressions, which the range analysis then bounds.
//!
//! The terms of these expressions are single integers of any type, so they are only for reasoning and never go into an
//! op. Integer arithmetic wraps: an expression is at first only congruent to its value, and is equal to it once its
//! range is seen to fit the value's type.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Element, Op, Type, Value};
use terrace_dialects::graph::{self, Broadcast, Extract, FromElements, Function, Reshape};
use terrace_dialects::ranges::{Interval, Ranges, checked_add};
use terrace_dialects::shape;

use crate::cleanup::holds_one;

/// How many ops deep a value is expanded. A guard on compile time.
const DEPTH: usize = 32;

/// Whether a type is an integer, or a tensor of just one.
pub(super) fn is_one_integer(ty: Type) -> bool {
    holds_one(ty) && !ty.element().is_float() && ty.element() != Element::I1
}

/// Looks through the ops that put one element into a tensor, or take it out.
pub(super) fn unwrap(body: &Body, mut value: Value) -> Value {
    while let Some(op) = body.definer(value)
        && let &[inner] = body.operands(op)
        && holds_one(body.ty(inner))
        && holds_one(body.ty(value))
        && (body.is::<Extract>(op) || body.is::<Broadcast>(op) || body.is::<Reshape>(op) || body.is::<FromElements>(op))
        && body.is_speculatable(op)
    {
        value = inner;
    }
    value
}

/// The linear expressions of one loop.
pub(super) struct Linear {
    loop_op: Op,
    /// The step, and the last value that it takes.
    steps: Option<(Value, Affine)>,
    expansions: FxHashMap<Value, Affine>,
    /// The query that stands for all those of the same size.
    sizes: FxHashMap<(Value, usize), Value>,
    ranges: Ranges,
}

impl Linear {
    pub(super) fn new(loop_op: Op) -> Self {
        let ranges = Ranges::trusting_assertions();
        Self { loop_op, steps: None, expansions: FxHashMap::default(), sizes: FxHashMap::default(), ranges }
    }

    /// From now on, ranges are those within the loop, where `step` goes from zero to `last`.
    pub(super) fn enter(&mut self, step: Value, last: Affine) {
        self.steps = Some((step, last));
    }

    /// The last value of the step.
    pub(super) fn last_step(&self) -> Affine {
        self.steps.as_ref().map(|steps| steps.1.clone()).unwrap_or_default()
    }

    /// An expression that is equal to a value.
    pub(super) fn exact(&mut self, body: &Body, value: Value) -> Affine {
        self.exact_within(body, value, DEPTH)
    }

    /// An index expression in the terms of this analysis, if it cannot wrap.
    pub(super) fn index(&mut self, body: &Body, expression: &Affine) -> Option<Affine> {
        let expanded = expression.substitute(|value| self.congruent(body, value, DEPTH));
        self.range(body, &expanded).fits(Element::I64).then_some(expanded)
    }

    /// Bounds an expression. Being linear in the step, it has its extremes at the first step and the last.
    pub(super) fn range(&mut self, body: &Body, expression: &Affine) -> Interval {
        let Some((step, last)) = &self.steps else { return self.ranges.of_sum(body, expression) };
        let at_first = expression.substitute(|value| if value == *step { 0.into() } else { value.into() });
        let at_last = checked_add(&at_first, last, expression.coefficient(*step));
        let [start, end] = [Some(at_first), at_last].map(|extreme| {
            let mut plus_last = |times: i64| {
                let sum = extreme.as_ref().and_then(|extreme| checked_add(extreme, last, times));
                sum.map_or(Interval::UNBOUNDED, |sum| self.ranges.of_sum(body, &sum))
            };
            // A loop that runs has `last >= 0`, which often gives a tighter bound.
            let plain = plus_last(0);
            Interval::new(plain.least.max(plus_last(-1).least), plain.most.min(plus_last(1).most))
        });
        start.hull(end)
    }

    fn exact_within(&mut self, body: &Body, value: Value, depth: usize) -> Affine {
        let expression = self.congruent(body, value, depth);
        let fits = self.range(body, &expression).fits(body.ty(value).element());
        if fits { expression } else { unwrap(body, value).into() }
    }

    fn congruent(&mut self, body: &Body, value: Value, depth: usize) -> Affine {
        let value = unwrap(body, value);
        if let Some(known) = self.expansions.get(&value) {
            return known.clone();
        }
        // What is defined outside must mean the same whether or not the loop runs.
        let is_outside = !body.is_defined_in(value, self.loop_op);
        let steps = self.steps.take_if(|_| is_outside);
        let expansion = depth.checked_sub(1).and_then(|depth| self.expand(body, value, depth));
        let expansion = expansion.filter(|it| !is_outside || self.range(body, it).fits(body.ty(value).element()));
        self.steps = steps.or(self.steps.take());
        self.expansions.entry(value).or_insert(expansion.unwrap_or(value.into())).clone()
    }

    fn expand(&mut self, body: &Body, value: Value, depth: usize) -> Option<Affine> {
        if let Some(constant) = body.splat_value(value) {
            return Some(constant.to_i64().into());
        }
        if let Some(query) = shape::queried(body, value) {
            return Some((*self.sizes.entry(query).or_insert(value)).into());
        }
        let (function, operands) = graph::application(body, value)?;
        let from = body.ty(operands[operands.len() - 1]);
        let mut operand = |position: usize| self.congruent(body, operands[position], depth);
        match function {
            _ if !is_one_integer(from) => None,
            Function::Add => Some(operand(0) + operand(1)),
            Function::Sub => Some(operand(0) - operand(1)),
            Function::Neg => Some(operand(0) * -1),
            Function::Mul => match (operand(0), operand(1)) {
                (term, factor) if let Some(factor) = factor.as_constant() => Some(term * factor),
                (factor, term) => Some(term * factor.as_constant()?),
            },
            Function::Convert if body.ty(value).element().bits() <= from.element().bits() => Some(operand(0)),
            Function::Convert => Some(self.exact_within(body, operands[0], depth)),
            Function::Min | Function::Max => {
                let [lhs, rhs] = self.comparands(body, operands[0], operands[1], depth)?;
                let is_first_less =
                    (lhs.most <= rhs.least || lhs.least >= rhs.most).then_some(lhs.most <= rhs.least)?;
                Some(self.congruent(body, operands[usize::from(is_first_less != (function == Function::Min))], depth))
            }
            Function::Select => {
                let holds = self.decide(body, operands[0], depth)?;
                Some(self.congruent(body, operands[if holds { 1 } else { 2 }], depth))
            }
            _ => None,
        }
    }

    /// The outcome of a comparison, if it is always the same.
    fn decide(&mut self, body: &Body, condition: Value, depth: usize) -> Option<bool> {
        let (Function::Compare(predicate), &[lhs, rhs]) = graph::application(body, unwrap(body, condition))? else {
            return None;
        };
        let [lhs, rhs] = self.comparands(body, lhs, rhs, depth)?;
        lhs.compare(predicate, rhs)
    }

    /// Two intervals that compare as two integers do. The terms that the integers share have cancelled.
    fn comparands(&mut self, body: &Body, lhs: Value, rhs: Value, depth: usize) -> Option<[Interval; 2]> {
        if !is_one_integer(body.ty(lhs)) {
            return None;
        }
        let lhs = self.exact_within(body, lhs, depth);
        let rhs = self.exact_within(body, rhs, depth);
        let difference = checked_add(&lhs, &(rhs.clone() - rhs.constant()), -1)?;
        Some([self.range(body, &difference), Interval::point(rhs.constant())])
    }
}
