//! Writes a loop's body for a vector of consecutive steps.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Builder, Scalar, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::{index, vector};

use super::analysis::{Group, Recurrence, stride};
use super::prefix::{Linear, Steps, Vectors};
use crate::support::Access;

pub(super) struct Block<'a> {
    recurrence: &'a Recurrence,
    /// The position of its first step.
    first: Value,
    /// For each value of the body, what it is at each of the steps.
    vectors: FxHashMap<Value, Value>,
}

impl<'a> Block<'a> {
    pub(super) fn new(recurrence: &'a Recurrence, first: Value) -> Self {
        Self { recurrence, first, vectors: FxHashMap::default() }
    }

    /// Finds the states that come into each step. Returns those after the last, and whether all are to be trusted.
    pub(super) fn solve(&mut self, b: &mut Builder, before: &[Value]) -> (Vec<Value>, Value) {
        let region = self.recurrence.repeat.region(b);
        let (states, next) = (b.arguments(region)[1..].to_vec(), b.yielded(region).to_vec());
        let (mut after, mut verdicts) = (before.to_vec(), Vec::new());
        for group in &self.recurrence.groups {
            let vectors = Vectors(self.ty(b, states[group.positions[0]]));
            let mut known = FxHashMap::default();
            for (place, &position) in group.positions.iter().enumerate() {
                known.insert(states[position], Linear::state(b, vectors, place, group.positions.len()));
            }
            let rows =
                group.positions.iter().map(|&position| self.linear(b, next[position], group, &mut known)).collect();
            let (steps, starts) =
                (Steps { vectors, rows }, Vec::from_iter(group.positions.iter().map(|&position| before[position])));
            let solution = steps.solve(b, &starts);
            self.vectors.extend(
                group.positions.iter().map(|&position| states[position]).zip(solution.incoming.iter().copied()),
            );
            for (place, &position) in group.positions.iter().enumerate() {
                after[position] = solution.after[place];
                let plain = (!group.is_total).then(|| self.vector(b, next[position]));
                verdicts.push(steps.check(b, &solution, place, plain));
            }
        }
        let is_sound = verdicts.into_iter().reduce(|all, one| graph::apply(b, Function::And, &[all, one]));
        (after, is_sound.expect("the loop has a state"))
    }

    /// Makes the stores of all its steps. Their values come first, since a step may overwrite what it has read.
    pub(super) fn store(&mut self, b: &mut Builder) {
        let stores =
            self.recurrence.ops(b).into_iter().filter_map(|op| Access::of(b, op)).filter(|access| access.writes);
        let stores: Vec<_> = stores.collect();
        let values: Vec<_> = stores.iter().map(|store| self.vector(b, store.value(b))).collect();
        for (store, value) in stores.into_iter().zip(values) {
            let last = self.recurrence.lanes - 1;
            match stride(b, &store, self.position(b)) {
                Some(1) => _ = Store::build(b, value, store.buffer, &self.index(b, &store, 0)),
                Some(_) => {
                    let reversed = reverse(b, value);
                    Store::build(b, reversed, store.buffer, &self.index(b, &store, last));
                }
                None => (0..=last).for_each(|lane| {
                    let element = vector::Extract::build(b, value, [lane]);
                    Store::build(b, element, store.buffer, &self.index(b, &store, lane));
                }),
            }
        }
    }

    fn position(&self, b: &Builder) -> Value {
        b.arguments(self.recurrence.repeat.region(b))[0]
    }

    fn ty(&self, b: &Builder, value: Value) -> Type {
        Type::vector(self.recurrence.lanes, b.ty(value).element())
    }

    /// Where an access is in the step of one lane.
    fn index(&self, b: &Builder, access: &Access, lane: usize) -> Vec<Affine> {
        let at =
            |term: Value| if term == self.position(b) { Affine::from(self.first) + lane as i64 } else { term.into() };
        access.index.iter().map(|i| index::expand(b, i).substitute(at)).collect()
    }

    fn vector(&mut self, b: &mut Builder, value: Value) -> Value {
        if let Some(&known) = self.vectors.get(&value) {
            return known;
        }
        let ty = self.ty(b, value);
        let vector = match b.definer(value).filter(|_| self.recurrence.varies(value)) {
            None => vector::spread(b, value, ty),
            Some(op) if let Some(load) = Access::of(b, op) => self.load(b, &load, ty),
            Some(op) => b.located(b.location(op).clone()).reapply(op, ty, |b, operand| self.vector(b, operand)),
        };
        self.vectors.insert(value, vector);
        vector
    }

    fn load(&self, b: &mut Builder, load: &Access, ty: Type) -> Value {
        let lanes = self.recurrence.lanes;
        let at = |b: &mut Builder, lane: usize, ty: Type| Load::build(b, load.buffer, &self.index(b, load, lane), ty);
        match stride(b, load, self.position(b)) {
            Some(1) => at(b, 0, ty),
            Some(-1) => {
                let backward = at(b, lanes - 1, ty);
                reverse(b, backward)
            }
            _ => {
                let elements: Vec<_> = (0..lanes).map(|lane| at(b, lane, ty.element().into())).collect();
                vector::FromElements::build(b, &elements, ty)
            }
        }
    }

    /// A value as a linear function of a group's states, which the analysis has found it to be.
    fn linear(&mut self, b: &mut Builder, value: Value, group: &Group, known: &mut FxHashMap<Value, Linear>) -> Linear {
        let recurrence = self.recurrence;
        let is_free = |value: Value| !recurrence.depends_on(value, group.states());
        if is_free(value) {
            return Linear::constant(self.vector(b, value), group.positions.len());
        }
        if let Some(form) = known.get(&value) {
            return form.clone();
        }
        let (function, x) =
            graph::application(b, value).map(|(function, x)| (function, x.to_vec())).expect("it is computed");
        let mut of = |this: &mut Self, b: &mut Builder, operand: Value| this.linear(b, operand, group, known);
        let form = match function {
            Function::Barrier => of(self, b, x[0]),
            Function::Neg => of(self, b, x[0]).map(b, |b, part| graph::apply(b, Function::Neg, &[part])),
            Function::Add => of(self, b, x[0]).plus(&of(self, b, x[1]), b),
            Function::Sub => {
                let negated = of(self, b, x[1]).map(b, |b, part| graph::apply(b, Function::Neg, &[part]));
                of(self, b, x[0]).plus(&negated, b)
            }
            Function::Select => {
                let (condition, choices) = (self.vector(b, x[0]), [of(self, b, x[1]), of(self, b, x[2])]);
                let zero = b.splat(self.ty(b, value), Scalar::int(b.ty(value).element(), 0));
                choices[0].zip(&choices[1], |on_true, on_false| {
                    graph::apply(b, Function::Select, &[condition, on_true.unwrap_or(zero), on_false.unwrap_or(zero)])
                })
            }
            _ => {
                let (scaled, factor) = if is_free(x[1]) { (x[0], x[1]) } else { (x[1], x[0]) };
                let (factor, scaling) =
                    (self.vector(b, factor), if function == Function::Div { function } else { Function::Mul });
                let product = of(self, b, scaled).map(b, |b, part| graph::apply(b, scaling, &[part, factor]));
                x.get(2).map_or(product.clone(), |&addend| product.plus(&of(self, b, addend), b))
            }
        };
        known.insert(value, form.clone());
        form
    }
}

fn reverse(b: &mut Builder, value: Value) -> Value {
    let lanes = b.ty(value).count().unwrap_or_default() as usize;
    vector::Shuffle::build(b, value, value, Vec::from_iter((0..lanes).rev()))
}
