//! What a run of steps does to some of a loop's states, in a form that runs can be joined in any grouping.

use rustc_hash::FxHashMap;
use terrace_core::{Body, Builder, Element, Mapping, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{self, Function, float_like};

use crate::rounding::regroups_exactly;
use crate::schedule::recurrences::{Group, Linear, Recurrence, Wide};

/// Some states that are solved together, once those of the levels before are known. A *summary* of a run of steps is a
/// list of scalars.
pub(super) enum Level<'a> {
    /// States that each take in one term. The summary is the combination of those.
    Totals(Vec<Total>),
    /// States `x` that become `A x + b`. The summary has the rows of `A` and `b`, to twice the precision.
    Linear(&'a Recurrence, &'a Group),
}

pub(super) struct Total {
    position: usize,
    function: Function,
    term: Value,
    /// The state that adds up what the total loses, as `expand-running-sums` writes it.
    errors: Option<usize>,
}

impl Total {
    /// The totals that make up all the states of a loop, if they come out as well in any grouping.
    pub(super) fn all(body: &Body, recurrence: &Recurrence, reassociate: bool) -> Option<Vec<Self>> {
        let (states, next) = (recurrence.states(body), body.yielded(recurrence.repeat.region(body)));
        let total = |position: usize| {
            let (function, &[lhs, rhs]) = graph::application(body, next[position])? else { return None };
            let (state, element) = (states[position], body.ty(lhs).element());
            let term = [(lhs, rhs), (rhs, lhs)].into_iter().find(|pair| pair.0 == state)?.1;
            function.identity(element).filter(|_| !recurrence.depends_on(term, !0))?;

            let is_loss = |&other: &usize| adds_loss(body, next[other], states[other], [state, term, next[position]]);
            let errors = (0..states.len()).find(is_loss).filter(|_| function == Function::Add && element.is_float());
            let is_widened = matches!(graph::application(body, term), Some((Function::Convert, &[narrow]))
                if element == Element::F64 && body.ty(narrow).element().bits() <= 32 && !recurrence.has_decisions(body));
            let is_accurate = reassociate && function == Function::Add && (errors.is_some() || is_widened);
            let is_exact = regroups_exactly(function, element);
            (is_exact || is_accurate).then_some(Self { position, function, term, errors })
        };
        let totals: Vec<_> = (0..states.len()).filter_map(total).collect();
        (totals.iter().flat_map(Self::positions).count() == states.len()).then_some(totals)
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.position).chain(self.errors)
    }
}

/// Whether `next` is `errors` plus what was lost when `total + term` became `sum`, by Knuth's two-sum.
fn adds_loss(body: &Body, next: Value, errors: Value, [total, term, sum]: [Value; 3]) -> bool {
    let operands = |value: Value, wanted: Function| match graph::application(body, value)? {
        (function, &[lhs, rhs]) if function == wanted => Some([lhs, rhs]),
        _ => None,
    };
    let matches = || {
        let [_, loss] = operands(next, Function::Add).filter(|pair| pair[0] == errors)?;
        let [of_total, of_term] = operands(loss, Function::Add)?;
        let [_, from_total] = operands(of_total, Function::Sub).filter(|pair| pair[0] == total)?;
        let [_, from_term] = operands(of_term, Function::Sub).filter(|pair| pair[0] == term)?;
        Some(
            operands(from_term, Function::Sub)? == [sum, total]
                && operands(from_total, Function::Sub)? == [sum, from_term],
        )
    };
    matches() == Some(true)
}

impl Level<'_> {
    pub(super) fn positions(&self) -> Vec<usize> {
        match self {
            Self::Totals(totals) => totals.iter().flat_map(Total::positions).collect(),
            Self::Linear(_, group) => group.positions.clone(),
        }
    }

    /// The summary of no steps. `initial` has all the loop's states.
    pub(super) fn identity(&self, b: &mut Builder, initial: &[Value]) -> Vec<Value> {
        match self {
            Self::Totals(totals) => {
                let identity = |total: &Total| total.function.identity(b.ty(total.term).element());
                let numbers: Vec<Scalar> =
                    totals.iter().flat_map(|total| total.positions().filter_map(|_| identity(total))).collect();
                numbers.into_iter().map(|number| b.constant(number)).collect()
            }
            Self::Linear(_, group) => {
                let count = group.positions.len();
                let entries = (0..count).flat_map(|i| (0..=count).map(move |j| if i == j { 1.0 } else { -0.0 }));
                let numbers = entries.flat_map(|high| [high, 0.0]);
                numbers.map(|number| float_like(b, initial[group.positions[0]], number)).collect()
            }
        }
    }

    /// The summary of one step, whose values `step` has copies of.
    pub(super) fn of_step(&self, b: &mut Builder, step: &Mapping) -> Vec<Value> {
        match self {
            Self::Totals(totals) => {
                let parts = |total: &Total| {
                    let term = step.get(total.term);
                    std::iter::once(term).chain(total.errors.map(|_| float_like(b, term, 0.0)))
                };
                totals.iter().flat_map(parts).collect()
            }
            Self::Linear(recurrence, group) => {
                let like = recurrence.states(b)[group.positions[0]];
                let rows = Linear::of_group(b, recurrence, group, b.ty(like), &mut |_, value| step.get(value));
                let [zero, nothing] = [0.0, -0.0].map(|number| float_like(b, like, number));
                rows.iter().flat_map(|row| &row.0).flat_map(|part| [part.unwrap_or(nothing), zero]).collect()
            }
        }
    }

    /// A bound, of at most 1, on how much of an error in linear states one step keeps.
    pub(super) fn retention(&self, b: &mut Builder, step: &Mapping) -> Option<Value> {
        let Self::Linear(_, group) = self else { return None };
        let (count, summary) = (group.positions.len(), self.of_step(b, step));
        let coefficients = rows(&summary, count).into_iter().flat_map(|row| row.into_iter().take(count));
        let zero = float_like(b, summary[0], 0.0);
        let sum = coefficients.fold(zero, |sum, it| formula(b, [sum, it.parts()[0]], |[sum, it]| sum + it.abs()));
        Some(formula(b, [sum], |[sum]| sum.min(1.0)))
    }

    /// The summary of one run and the next.
    pub(super) fn join(&self, b: &mut Builder, earlier: &[Value], later: &[Value]) -> Vec<Value> {
        match self {
            Self::Totals(totals) => {
                let mut joined = Vec::new();
                for total in totals {
                    let (first, second) = (&earlier[joined.len()..], &later[joined.len()..]);
                    match total.errors {
                        Some(_) => joined.extend(Wide::of(first).plus(Wide::of(second), b).parts()),
                        None => joined.push(graph::apply(b, total.function, &[first[0], second[0]])),
                    }
                }
                joined
            }
            Self::Linear(_, group) => {
                let count = group.positions.len();
                let [earlier, later] = [earlier, later].map(|summary| rows(summary, count));
                let mut joined = Vec::new();
                for (row, j) in later.iter().flat_map(|row| (0..=count).map(move |j| (row, j))) {
                    let column: Vec<_> = earlier.iter().map(|row| row[j]).collect();
                    joined.extend(Wide::dot(b, row, &column, (j == count).then_some(row[count])).parts());
                }
                joined
            }
        }
    }

    /// What a run makes of the level's states, each with its position.
    pub(super) fn apply(&self, b: &mut Builder, summary: &[Value], initial: &[Value]) -> FxHashMap<usize, Value> {
        let positions = self.positions();
        let states: Vec<_> = positions.iter().map(|&position| initial[position]).collect();
        let after = match self {
            Self::Totals(_) => self.join(b, &states, summary),
            Self::Linear(..) => {
                let zero = float_like(b, states[0], 0.0);
                let states: Vec<_> = states.iter().map(|&state| Wide::of(&[state, zero])).collect();
                let state = |row: Vec<Wide>| Wide::dot(b, &row, &states, row.last().copied()).rounded(b);
                rows(summary, states.len()).into_iter().map(state).collect()
            }
        };
        positions.into_iter().zip(after).collect()
    }
}

/// For each of `count` states, its coefficients and then its constant term.
fn rows(summary: &[Value], count: usize) -> Vec<Vec<Wide>> {
    summary.chunks(2 * (count + 1)).map(|row| row.chunks(2).map(Wide::of).collect()).collect()
}
