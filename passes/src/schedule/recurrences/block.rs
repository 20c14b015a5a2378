//! Writes a loop's body for a vector of consecutive steps.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Builder, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::{index, vector};

use super::analysis::{Recurrence, stride};
use super::linear::Linear;
use super::prefix::{Steps, Vectors};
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
            let recurrence = self.recurrence;
            let rows = Linear::of_group(b, recurrence, group, vectors.0, &mut |b, value| self.vector(b, value));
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
}

fn reverse(b: &mut Builder, value: Value) -> Value {
    let lanes = b.ty(value).count().unwrap_or_default() as usize;
    vector::Shuffle::build(b, value, value, Vec::from_iter((0..lanes).rev()))
}
