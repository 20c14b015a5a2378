//! Finds the coefficients with which one step of a recurrence makes its next states.

use rustc_hash::FxHashMap;
use terrace_core::{Builder, Scalar, Type, Value};
use terrace_dialects::graph::{self, Function};

use super::analysis::{Group, Recurrence};

type Free<'a> = dyn FnMut(&mut Builder, Value) -> Value + 'a;

/// A coefficient for each state, and then a constant term. Those that are absent are zero.
#[derive(Clone)]
pub(crate) struct Linear(pub(crate) Vec<Option<Value>>);

impl Linear {
    /// What a step makes of each state of a group, as values of the type `ty`. `free` gives those for the values of the
    /// step that do not depend on the group.
    pub(crate) fn of_group(
        b: &mut Builder,
        recurrence: &Recurrence,
        group: &Group,
        ty: Type,
        free: &mut Free,
    ) -> Vec<Self> {
        let (count, one) = (group.positions.len(), b.splat(ty, Scalar::int(ty.element(), 1)));
        let itself = |place: usize| Self((0..=count).map(|own| (own == place).then_some(one)).collect());
        let known = group.positions.iter().enumerate().map(|(place, &at)| (recurrence.states(b)[at], itself(place)));
        let mut finder = Finder { recurrence, group, ty, free, known: known.collect() };
        let next = b.yielded(recurrence.repeat.region(b)).to_vec();
        group.positions.iter().map(|&position| finder.linear(b, next[position])).collect()
    }

    fn constant(value: Value, states: usize) -> Self {
        Self((0..=states).map(|own| (own == states).then_some(value)).collect())
    }

    fn map(&self, b: &mut Builder, change: impl Fn(&mut Builder, Value) -> Value) -> Self {
        Self(self.0.iter().map(|part| part.map(|part| change(b, part))).collect())
    }

    /// Combines the parts that either has.
    fn zip(&self, other: &Self, mut combine: impl FnMut(Option<Value>, Option<Value>) -> Value) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&own, &its)| own.or(its).map(|_| combine(own, its))).collect())
    }

    fn plus(&self, other: &Self, b: &mut Builder) -> Self {
        self.zip(other, |own, its| match own.zip(its) {
            Some(terms) => graph::apply(b, Function::Add, &<[Value; 2]>::from(terms)),
            None => own.or(its).expect("one has the part"),
        })
    }
}

struct Finder<'a, 'f> {
    recurrence: &'a Recurrence,
    group: &'a Group,
    ty: Type,
    free: &'a mut Free<'f>,
    known: FxHashMap<Value, Linear>,
}

impl Finder<'_, '_> {
    /// A value as a linear function of a group's states, which the analysis has found it to be.
    fn linear(&mut self, b: &mut Builder, value: Value) -> Linear {
        let Self { recurrence, group, ty, .. } = *self;
        let is_free = |value: Value| !recurrence.depends_on(value, group.states());
        if is_free(value) {
            return Linear::constant((self.free)(b, value), group.positions.len());
        }
        if let Some(form) = self.known.get(&value) {
            return form.clone();
        }
        let (function, x) =
            graph::application(b, value).map(|(function, x)| (function, x.to_vec())).expect("it is computed");
        let form = match function {
            Function::Barrier => self.linear(b, x[0]),
            Function::Neg => self.linear(b, x[0]).map(b, |b, part| graph::apply(b, Function::Neg, &[part])),
            Function::Add => self.linear(b, x[0]).plus(&self.linear(b, x[1]), b),
            Function::Sub => {
                let negated = self.linear(b, x[1]).map(b, |b, part| graph::apply(b, Function::Neg, &[part]));
                self.linear(b, x[0]).plus(&negated, b)
            }
            Function::Select => {
                let (condition, choices) = ((self.free)(b, x[0]), [self.linear(b, x[1]), self.linear(b, x[2])]);
                let zero = b.splat(ty, Scalar::int(ty.element(), 0));
                choices[0].zip(&choices[1], |on_true, on_false| {
                    graph::apply(b, Function::Select, &[condition, on_true.unwrap_or(zero), on_false.unwrap_or(zero)])
                })
            }
            _ => {
                let (scaled, factor) = if is_free(x[1]) { (x[0], x[1]) } else { (x[1], x[0]) };
                let (factor, scaling) =
                    ((self.free)(b, factor), if function == Function::Div { function } else { Function::Mul });
                let product = self.linear(b, scaled).map(b, |b, part| graph::apply(b, scaling, &[part, factor]));
                x.get(2).map_or(product.clone(), |&addend| product.plus(&self.linear(b, addend), b))
            }
        };
        self.known.insert(value, form.clone());
        form
    }
}
