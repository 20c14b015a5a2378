//! The dialect's ops, and what the simple ones mean.

use terrace::ir::op::Constraint;
use terrace::ir::op::constraint::TENSOR;
use terrace::ir::{Behavior, Body, Datum, Dim, Element, Machine, Result, Scalar, Type, ensure, ops};

use super::{History, Interval};

const NUMBER: Constraint = Constraint::new("an f64", |ty| ty == Element::F64.into());
const SERIES: Constraint = Constraint::new("a tensor<?xf64>", |ty| ty == series_type());
const HISTORY: Constraint = Constraint::of::<History>();

/// The type of a series of any length.
pub fn series_type() -> Type {
    Type::tensor([Dim::DYNAMIC], Element::F64)
}

ops! {
    /// Takes a step for each number of its first input, and gives the series of the steps' results. A step gets a number
    /// from each input, none of which may be shorter than the first, and a history for each of `starts`.
    Each("recur.each") {
        operands { inputs: many(SERIES), starts: many(TENSOR) }
        regions { step: one }
        infers { result: one(SERIES) }
        traits { REGION_EFFECTS, REPEATS }
        syntax "(%x = %input, ...) with (%y = %start : type, ...) { ... }"
    }

    /// Ends a step with its result, and the newest value of each history.
    Next("recur.next") {
        operands { result: one(NUMBER), newest: many(NUMBER) }
        traits { TERMINATOR }
        syntax "$result$( remember $newest)?$attrs"
    }

    /// The value that a series had `lag` steps ago.
    Past("recur.past") {
        operands { history: one(HISTORY) }
        attributes { lag: i64 }
        infers { result: one(NUMBER) }
        traits { PURE }
        syntax "$history[t - $lag]$attrs : $type(history)"
    }

    /// Fails if a number lies below or above an interval.
    Check("recur.check") {
        operands { number: one(NUMBER) }
        attributes { interval: Interval }
        syntax "$number in $interval$attrs"
    }

    /// `log(1 + exp(number))`, without overflow.
    Softplus("recur.softplus") {
        operands { number: one(NUMBER) }
        infers { result: one(NUMBER) }
        traits { PURE }
        syntax "$number$attrs"
    }
}

impl Behavior for Next {}

impl Behavior for Past {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (lag, ty) = (self.lag(body), body.ty(self.history(body)));
        let History { depth } = ty.downcast().expect("the operand meets its constraint");
        ensure!((1..=*depth).contains(&lag), "{ty} has no value at `t - {lag}`");
        Ok(Some(vec![Element::F64.into()]))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let history = machine.get(self.history(body)).tensor();
        Ok(vec![history.at(&[history.shape()[0] - self.lag(body)])?.into()])
    }
}

impl Behavior for Check {
    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (number, interval) = (machine.get(self.number(body)).scalar().to_f64(), self.interval(body));
        ensure!(!interval.excludes(number), "{}", interval.complaint());
        Ok(Vec::new())
    }
}

impl Behavior for Softplus {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        Ok(Some(vec![Element::F64.into()]))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let x = machine.get(self.number(body)).scalar().to_f64();
        Ok(vec![Scalar::from(x.max(0.0) + (-x.abs()).exp().ln_1p()).into()])
    }
}
