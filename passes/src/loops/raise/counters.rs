//! Finds a loop's induction variables and its trip count.

use terrace_core::{Affine, Body, Builder, Element, Scalar, Value};
use terrace_dialects::graph::{self, Broadcast, Extract, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::ranges::Interval;
use terrace_dialects::scan::While;

use super::linear::{Linear, is_one_integer, unwrap};
use crate::support::when;

/// A state that is one integer, to which each step adds a constant.
pub(super) struct Counter {
    start: Value,
    stride: i64,
}

impl Counter {
    pub(super) fn of(body: &Body, start: Value, previous: Value, next: Value) -> Option<Self> {
        let (function, &[lhs, rhs]) = graph::application(body, unwrap(body, next))? else { return None };
        let constant = |value| body.splat_value(unwrap(body, value)).map(Scalar::to_i64);
        let stride = match function {
            _ if !is_one_integer(body.ty(start)) => None,
            Function::Add if unwrap(body, lhs) == previous => constant(rhs),
            Function::Add if unwrap(body, rhs) == previous => constant(lhs),
            Function::Sub if unwrap(body, lhs) == previous => constant(rhs)?.checked_neg(),
            _ => None,
        }?;
        Some(Self { start, stride })
    }

    /// Its value after some steps. It wraps as the additions would have.
    pub(super) fn after(&self, b: &mut Builder, steps: Value) -> Value {
        let ty = b.ty(self.start);
        let mut value = graph::convert(b, steps, ty.element());
        if self.stride != 1 {
            let stride = b.constant(Scalar::int(ty.element(), self.stride));
            value = graph::apply(b, Function::Mul, &[value, stride]);
        }
        if b.splat_value(self.start).is_none_or(|start| start.bits() != 0) {
            let start = scalar(b, self.start);
            value = graph::apply(b, Function::Add, &[value, start]);
        }
        if ty.is_scalar() { value } else { Broadcast::fill(b, value, &vec![1.into(); ty.rank()]) }
    }
}

/// The trip count of a loop that runs while a counter has not reached a limit.
pub(super) struct Count {
    /// Which of the loop's states the counter is.
    position: usize,
    counter: Counter,
    bound: Value,
    /// What makes the bound the first value that fails the test: zero, or one in the counter's direction.
    overshoot: i64,
    /// How far the counter starts from that value. It is negative if the counter is past it.
    distance: Affine,
    /// The interval of that distance, if it is also the count.
    steps: Option<Interval>,
}

impl Count {
    pub(super) fn of(body: &Body, loop_op: While, linear: &mut Linear) -> Option<Self> {
        let goes_on = unwrap(body, body.yielded(loop_op.test(body))[0]);
        let Some((Function::And, &[first, second])) = graph::application(body, goes_on) else {
            return Self::of_comparison(body, loop_op, goes_on, linear);
        };
        // Of two counters, the one that is certain to run out first decides.
        let first = Self::of_comparison(body, loop_op, first, linear)?;
        let second = Self::of_comparison(body, loop_op, second, linear)?;
        let (first_steps, second_steps) = (first.steps?, second.steps?);
        if first_steps.most <= second_steps.least {
            return Some(first);
        }
        (second_steps.most <= first_steps.least).then_some(second)
    }

    fn of_comparison(body: &Body, loop_op: While, holds: Value, linear: &mut Linear) -> Option<Self> {
        let (test, region) = (loop_op.test(body), loop_op.region(body));
        let (Function::Compare(predicate), &[lhs, rhs]) = graph::application(body, unwrap(body, holds))? else {
            return None;
        };
        let (lhs, rhs) = (unwrap(body, lhs), unwrap(body, rhs));
        let (tested, bound, predicate) =
            if body.scope(lhs) == Some(test) { (lhs, rhs, predicate) } else { (rhs, lhs, mirrored(predicate)) };
        let position = body.arguments(test).iter().position(|&argument| argument == tested)?;
        let can_drop_test = body.ops(test).all(|op| op == body.terminator(test) || body.is_speculatable(op));
        if body.scope(bound) == Some(test) || !can_drop_test {
            return None;
        }
        let start = loop_op.initial(body)[position];
        let counter = Counter::of(body, start, body.arguments(region)[position], body.yielded(region)[position])?;

        let (first, last) = (linear.exact(body, start), linear.exact(body, bound));
        let (starts, bounds) = (linear.range(body, &first), linear.range(body, &last));
        let (direction, stride) = (counter.stride.signum(), i128::from(counter.stride.checked_abs()?));
        let overshoot = match (predicate, direction) {
            (Predicate::Lt, 1) | (Predicate::Gt, -1) => 0,
            (Predicate::Le, 1) | (Predicate::Ge, -1) => direction,
            (Predicate::Ne, 1) if stride == 1 && starts.most <= bounds.least => 0,
            (Predicate::Ne, -1) if stride == 1 && starts.least >= bounds.most => 0,
            _ => return None,
        };

        // The counter passes the bound by at most `slack`. Neither it nor the arithmetic of `build` may wrap.
        let slack = stride - 1 + i128::from(overshoot.abs());
        let (ends, span) = match direction {
            1 => (Interval { most: bounds.most + slack, ..bounds }, bounds.most + slack - starts.least),
            _ => (Interval { least: bounds.least - slack, ..bounds }, starts.most - bounds.least + slack),
        };
        let fits = ends.fits(body.ty(start).element()) && ends.fits(Element::I64) && starts.fits(Element::I64);
        let least = if direction == 1 { bounds.least - starts.most } else { starts.least - bounds.most };
        let distance = (last + overshoot - first) * direction;
        let is_sound = distance.as_constant().is_none() || least >= i64::MIN.into();
        let steps = (stride == 1).then(|| Interval::new(least + slack, span));
        let count = Self { position, counter, bound, overshoot, distance, steps };
        (fits && span <= i64::MAX.into() && is_sound).then_some(count)
    }

    /// The count in the terms of [`Linear`], if it is linear in them when the loop runs at all.
    pub(super) fn symbolic(&self) -> Option<Affine> {
        (self.counter.stride.abs() == 1).then(|| self.distance.clone())
    }

    /// The first step, if the counter goes up to a constant bound and starts either at that step or at the next.
    pub(super) fn optional_step(&self, body: &Body, linear: &mut Linear) -> Option<OptionalStep> {
        body.splat_value(self.bound).filter(|_| self.counter.stride == 1)?;
        let start = linear.exact(body, self.counter.start);
        let (starts, steps) = (linear.range(body, &start), self.steps?);
        let (counter, later_steps) = (i64::try_from(starts.least).ok()?, i64::try_from(steps.least).ok()?);
        (starts.most == starts.least + 1 && later_steps > 0).then_some(OptionalStep {
            position: self.position,
            counter,
            later_steps,
        })
    }

    /// The count of what is left once a step has been [peeled](OptionalStep::peel).
    pub(super) fn starting_after(self, body: &Body, loop_op: While, step: &OptionalStep) -> Self {
        let counter = Counter { start: loop_op.initial(body)[self.position], ..self.counter };
        Self { counter, distance: step.later_steps.into(), steps: Some(Interval::point(step.later_steps)), ..self }
    }

    /// The count, as an index expression that is not negative.
    pub(super) fn build(&self, b: &mut Builder) -> Affine {
        let distance = match self.distance.as_constant() {
            Some(distance) => distance.max(0).into(),
            None => {
                let (start, limit) = (as_index(b, self.counter.start), as_index(b, self.bound) + self.overshoot);
                match self.counter.stride > 0 {
                    true => index::max(b, &limit, &start) - start,
                    false => start.clone() - index::min(b, &limit, &start),
                }
            }
        };
        index::ceil_div(b, &distance, self.counter.stride.abs())
    }
}

/// A first step that a loop may skip. Without it the count is a constant.
pub(super) struct OptionalStep {
    position: usize,
    /// The counter's value at this step.
    counter: i64,
    pub(super) later_steps: i64,
}

impl OptionalStep {
    /// Moves the step into a branch before the loop, whose counter then starts at a constant.
    pub(super) fn peel(&self, b: &mut Builder, loop_op: While) {
        let (initial, region) = (loop_op.initial(b), loop_op.region(b));
        let (start, ty) = (scalar(b, initial[self.position]), b.ty(initial[self.position]));
        let number = |value: i64| Scalar::int(ty.element(), value);
        let first = b.constant(number(self.counter));
        let is_taken = graph::apply(b, Function::Compare(Predicate::Eq), &[start, first]);
        let mut after = when(b, Some(is_taken), &initial, |b| {
            let mut state = initial.clone();
            state[self.position] = b.splat(ty, number(self.counter));
            b.clone_block(region, &state)
        });
        after[self.position] = b.splat(ty, number(self.counter + 1));
        b.set_operands(loop_op.op(), 0, &after);
    }
}

/// The same comparison, for swapped operands.
fn mirrored(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Lt => Predicate::Gt,
        Predicate::Le => Predicate::Ge,
        Predicate::Gt => Predicate::Lt,
        Predicate::Ge => Predicate::Le,
        symmetric => symmetric,
    }
}

/// The one element of a value.
fn scalar(b: &mut Builder, value: Value) -> Value {
    let value = unwrap(b, value);
    let ty = b.ty(value);
    match b.splat_value(value) {
        Some(constant) => b.constant(constant),
        None if ty.is_scalar() => value,
        None => Extract::build(b, value, &vec![0.into(); ty.rank()]),
    }
}

fn as_index(b: &mut Builder, value: Value) -> Affine {
    if let Some(constant) = b.splat_value(unwrap(b, value)) {
        return constant.to_i64().into();
    }
    let integer = scalar(b, value);
    index::from_integer(b, integer).into()
}
