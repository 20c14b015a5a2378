//! Sees the integers in and around a loop as linear expressions, and bounds them.
//!
//! The terms of these expressions are single integers of any type, so they are only for reasoning and never go into an
//! op. Integer arithmetic wraps: an expression is at first only congruent to its value, and is equal to it once its
//! range is seen to fit the value's type.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_core::{Affine, Body, Element, Op, Scalar, Type, Value};
use terrace_dialects::graph::{self, Broadcast, Extract, FromElements, Function, Reshape};

use crate::cleanup::size_limit;
use crate::loops::rows::queried_dimension;

/// How many ops deep a value is expanded.
const DEPTH: usize = 32;

/// Whether a type is an integer, or a tensor of just one.
pub(super) fn is_one_integer(ty: Type) -> bool {
    holds_one(ty) && !ty.element().is_float() && ty.element() != Element::I1
}

/// Whether a type is a scalar, or a tensor of just one.
pub(super) fn holds_one(ty: Type) -> bool {
    ty.is_scalar() || (ty.is_tensor() && ty.count() == Some(1))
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

/// The integers from `low` to `high`, inclusive.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Range {
    fn of(element: Element) -> Self {
        Self { low: Scalar::lowest(element).to_i128(), high: Scalar::highest(element).to_i128() }
    }

    /// Whether a type has all of them.
    pub(super) fn fits(self, element: Element) -> bool {
        let all = Self::of(element);
        all.low <= self.low && self.high <= all.high
    }
}

/// The analysis, for one loop.
pub(super) struct Linear {
    loop_op: Op,
    /// The step, and the last value that it takes.
    steps: Option<(Value, Affine)>,
    expansions: FxHashMap<Value, Affine>,
    /// The query that stands for all those of the same size.
    sizes: FxHashMap<(Value, usize), Value>,
}

impl Linear {
    pub(super) fn new(loop_op: Op) -> Self {
        Self { loop_op, steps: None, expansions: FxHashMap::default(), sizes: FxHashMap::default() }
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
    pub(super) fn range(&self, body: &Body, expression: &Affine) -> Range {
        let Some((step, last)) = &self.steps else { return interval(body, expression, &0.into(), 0) };
        let first = expression.substitute(|value| if value == *step { 0.into() } else { value.into() });
        // A loop that runs has `last >= 0`, which often gives a tighter bound.
        let at = |times: i128| {
            let [less, same, more] = [times - 1, times, times + 1].map(|times| interval(body, &first, last, times));
            Range { low: same.low.max(less.low), high: same.high.min(more.high) }
        };
        let (start, end) = (at(0), at(expression.coefficient(*step).into()));
        Range { low: start.low.min(end.low), high: start.high.max(end.high) }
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
        if let Some(query) = queried_dimension(body, value) {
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
                let gap = self.gap(body, operands[0], operands[1], depth)?;
                let is_first_less = (gap.high <= 0 || gap.low >= 0).then_some(gap.high <= 0)?;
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
        let gap = self.gap(body, lhs, rhs, depth)?;
        let outcome = |sign: i128| predicate.holds(Some(sign.cmp(&0)));
        (gap.low.signum()..=gap.high.signum()).all(|sign| outcome(sign) == outcome(gap.low)).then(|| outcome(gap.low))
    }

    /// Bounds `lhs - rhs`.
    fn gap(&mut self, body: &Body, lhs: Value, rhs: Value, depth: usize) -> Option<Range> {
        is_one_integer(body.ty(lhs)).then_some(())?;
        let (lhs, rhs) = (self.exact_within(body, lhs, depth), self.exact_within(body, rhs, depth));
        if let Some(constant) = rhs.as_constant() {
            let range = self.range(body, &lhs);
            return Some(Range { low: range.low - i128::from(constant), high: range.high - i128::from(constant) });
        }
        subtract(&lhs, &rhs).map(|gap| self.range(body, &gap))
    }
}

/// `lhs - rhs`, unless its numbers are so large that they may wrap.
pub(super) fn subtract(lhs: &Affine, rhs: &Affine) -> Option<Affine> {
    let is_small = |side: &Affine| {
        side.terms().iter().map(|term| term.1).chain([side.constant()]).all(|number| number.unsigned_abs() < 1 << 61)
    };
    (is_small(lhs) && is_small(rhs)).then(|| lhs.clone() - rhs)
}

/// Bounds `base + extra * times` from the types of the terms.
fn interval(body: &Body, base: &Affine, extra: &Affine, times: i128) -> Range {
    let combine = |base: i64, extra: i64| i128::from(base) + i128::from(extra) * times;
    let mut values: SmallVec<[Value; 4]> = base.terms().iter().map(|term| term.0).collect();
    values.extend(extra.terms().iter().map(|term| term.0).filter(|&value| base.coefficient(value) == 0));
    let constant = combine(base.constant(), extra.constant());
    let sum = values.into_iter().try_fold(Range { low: constant, high: constant }, |sum, value| {
        let range = match size_limit(body, value) {
            Some(limit) => Range { low: 0, high: limit.into() },
            None => Range::of(body.ty(value).element()),
        };
        let factor = combine(base.coefficient(value), extra.coefficient(value));
        let (a, b) = (range.low.checked_mul(factor)?, range.high.checked_mul(factor)?);
        Some(Range { low: sum.low.checked_add(a.min(b))?, high: sum.high.checked_add(a.max(b))? })
    });
    sum.unwrap_or(Range { low: i128::MIN, high: i128::MAX })
}
