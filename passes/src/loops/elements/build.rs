//! Writes the nests of a plan.
//!
//! Each inner loop that reduces becomes a nest of its own, which leaves its results in a buffer for the last nest. Both sides
//! of a branch run, and a store under one writes back the old element where it would not have run.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Mapping, Op, Traits, Value};
use terrace_dialects::buffer::{Alloc, Load, Store};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::scan::{For, If};
use terrace_dialects::structured::Space;
use terrace_dialects::{index, shape};

use super::plan::{Plan, accesses_of};
use super::reductions::Reduction;
use crate::support::{Access, all_of, region_of, when};

/// A loop as a dimension of a nest.
#[derive(Clone)]
struct Dimension {
    position: Value,
    first: Affine,
    size: Affine,
}

impl Dimension {
    fn of(b: &mut Builder, repeat: For) -> Self {
        let bounds = repeat.bounds(b);
        let is_size = bounds[0] == 0 && bounds[1].as_value().is_some_and(|it| shape::queried(b, it).is_some());
        let end = if is_size { bounds[1].clone() } else { index::max(b, &bounds[1], &bounds[0]) };
        Self { position: repeat.position(b), first: bounds[0].clone(), size: end - &bounds[0] }
    }
}

pub(super) fn replace_loop(body: &mut Body, plan: &Plan) {
    let (outermost, innermost) = (plan.loops[0], plan.loops[plan.loops.len() - 1]);
    let b = &mut Builder::before(body, outermost);
    let looped = &plan.loops[..plan.loops.len() - usize::from(plan.interchanges)];
    let dimensions = Vec::from_iter(looped.iter().map(|&repeat| Dimension::of(b, repeat)));
    let (initial, has_points) = (outermost.initial(b), has_points(b, plan, &dimensions));
    let results = when(b, has_points, &initial, |b| {
        let mut nests = Nests { plan, dimensions, outer: Mapping::default(), stored: FxHashMap::default() };
        if !plan.interchanges {
            return nests.build(b, innermost, &initial);
        }
        let bounds = innermost.bounds(b).try_into().expect("a loop has two bounds");
        For::with(b, bounds, 1, &[], |b, position, _| {
            nests.outer.insert(innermost.position(b), position);
            nests.build(b, innermost, &[])
        })
    });
    b.replace(outermost, results);
}

/// Whether no dimension is empty, if that matters. A nest loads what does not change along a dimension ahead of its loop.
fn has_points(b: &mut Builder, plan: &Plan, dimensions: &[Dimension]) -> Option<Value> {
    let accesses = accesses_of(b, &plan.ops);
    let matters = |dimension: &&Dimension| {
        let may_be_empty = dimension.size.as_constant().is_none_or(|size| size <= 0);
        may_be_empty && accesses.iter().any(|access| !access.moves_with(dimension.position))
    };
    let tests = dimensions.iter().filter(matters).map(|it| Some(index::compare(b, Predicate::Lt, &0.into(), &it.size)));
    let tests = Vec::from_iter(tests);
    all_of(b, tests)
}

struct Nests<'a> {
    plan: &'a Plan,
    dimensions: Vec<Dimension>,
    /// The position of a loop that stays around the nests.
    outer: Mapping,
    /// The buffer that holds each result of an inner reduction.
    stored: FxHashMap<Value, Value>,
}

impl Nests<'_> {
    /// Returns the final states.
    fn build(&mut self, b: &mut Builder, innermost: For, initial: &[Value]) -> Vec<Value> {
        let ops = &self.plan.ops;
        for (count, &op) in ops.iter().enumerate() {
            let Some(inner) = b.cast::<For>(op) else { continue };
            let reductions = Reduction::of_states(b, inner).expect("the plan has only loops that reduce");
            let dimensions = [&self.dimensions[..], &[Dimension::of(b, inner)]].concat();
            let ops = [&ops[..count], &b.op_list(inner.region(b))].concat();
            let states = States { repeat: inner, initial: &inner.initial(b), reductions: &reductions };
            let outputs = self.nest(b, &dimensions, self.dimensions.len(), &ops, &states);
            self.stored.extend(b.results(op).iter().copied().zip(outputs));
        }
        let states = States { repeat: innermost, initial, reductions: &self.plan.reductions };
        let kept = if initial.is_empty() { self.dimensions.len() } else { 0 };
        let outputs = self.nest(b, &self.dimensions, kept, ops, &states);
        outputs.into_iter().map(|output| Load::element(b, output, &[])).collect()
    }

    /// Makes a nest that reduces all but its first `kept` dimensions. Returns the buffer of each state's results.
    fn nest(&self, b: &mut Builder, dimensions: &[Dimension], kept: usize, ops: &[Op], states: &States) -> Vec<Value> {
        let sizes = Vec::from_iter(dimensions.iter().map(|dimension| dimension.size.clone()));
        let slots = states.slots(b);
        let region = region_of(b, sizes.len(), |b, index| {
            let own = &index[..self.dimensions.len()];
            let mut point =
                Point { nests: self, own, mapping: Mapping::default(), memory: Vec::new(), neutral: Vec::new() };
            self.outer.iter().for_each(|(old, new)| point.mapping.insert(old, new));
            for (dimension, offset) in dimensions.iter().zip(index) {
                point.mapping.insert(dimension.position, index::value(b, &(offset.clone() + &dimension.first)));
            }
            let mut ops = ops.to_vec();
            for (&state, reduction) in states.arguments(b).iter().zip(states.reductions) {
                match *reduction {
                    Reduction::Exact(function) => point.start_from_identity(b, state, function),
                    Reduction::Ordered(combining) => ops.retain(|&op| op != combining),
                }
            }
            point.run(b, &ops, None);
            slots.iter().map(|slot| point.mapping.get(slot.term)).collect()
        });
        let written = b.op_list(region);
        b.erase_dead(&written);

        let inits = Vec::from_iter(slots.iter().map(|slot| states.initial[slot.state]));
        let types = b.types(&inits);
        let outputs = Vec::from_iter(types.iter().map(|ty| Alloc::of(b, &sizes[..kept], ty.element())));
        let combiner = (!inits.is_empty())
            .then(|| b.region(&types.repeat(2), |b, arguments| states.combine(b, &slots, arguments)));
        let ordered = states.reductions.iter().any(|reduction| matches!(reduction, Reduction::Ordered(_)));
        let reduced = (kept..sizes.len()).collect();
        b.create(Space { sizes, reduced, ordered, inits, region, combiner }.nest(&outputs));
        slots.iter().zip(outputs).filter(|(slot, _)| slot.accumulates).map(|(_, output)| output).collect()
    }
}

/// The states of a loop, as the reductions of a nest.
struct States<'a> {
    repeat: For,
    initial: &'a [Value],
    reductions: &'a [Reduction],
}

/// One of a nest's reductions. An op with two terms, such as `fma`, has a second that only brings a term to the combiner.
struct Slot {
    state: usize,
    term: Value,
    accumulates: bool,
}

impl States<'_> {
    fn arguments(&self, body: &Body) -> Vec<Value> {
        body.arguments(self.repeat.region(body))[1..].to_vec()
    }

    fn slots(&self, body: &Body) -> Vec<Slot> {
        let mut slots = Vec::new();
        for (state, (argument, reduction)) in self.arguments(body).into_iter().zip(self.reductions).enumerate() {
            let terms = match *reduction {
                Reduction::Exact(_) => vec![body.yielded(self.repeat.region(body))[state]],
                Reduction::Ordered(op) => body.operands(op).iter().copied().filter(|&it| it != argument).collect(),
            };
            slots.extend(terms.into_iter().enumerate().map(|(count, term)| Slot {
                state,
                term,
                accumulates: count == 0,
            }));
        }
        slots
    }

    fn combine(&self, b: &mut Builder, slots: &[Slot], arguments: &[Value]) {
        let (accumulators, terms) = arguments.split_at(slots.len());
        let mut next = accumulators.to_vec();
        for (place, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.accumulates) {
            next[place] = match self.reductions[slot.state] {
                Reduction::Exact(function) => graph::apply(b, function, &[accumulators[place], terms[place]]),
                Reduction::Ordered(op) => {
                    let mut mapping = Mapping::default();
                    mapping.insert(self.arguments(b)[slot.state], accumulators[place]);
                    slots.iter().zip(terms).for_each(|(slot, &term)| mapping.insert(slot.term, term));
                    let combined = b.clone_op(op, &mut mapping);
                    b.result(combined)
                }
            };
        }
        graph::Yield::build(b, &next);
    }
}

/// A condition, and the outcome for which some ops run.
type Guard<'a> = Option<&'a Branch<'a>>;

struct Branch<'a> {
    condition: Value,
    outcome: bool,
    around: Guard<'a>,
}

/// Writes the ops of one point, without branches.
struct Point<'a> {
    nests: &'a Nests<'a>,
    /// Its index in the buffers of the inner reductions.
    own: &'a [Affine],
    mapping: Mapping,
    /// What it has stored so far, by the buffer and the index that the loop had.
    memory: Vec<(Value, Vec<Affine>, Value)>,
    /// The identities that stand for the states.
    neutral: Vec<(Value, Function)>,
}

impl Point<'_> {
    fn start_from_identity(&mut self, b: &mut Builder, state: Value, function: Function) {
        let identity = b.constant(function.identity(b.ty(state).element()).expect("the function has an identity"));
        self.mapping.insert(state, identity);
        self.neutral.push((state, function));
    }

    fn run(&mut self, b: &mut Builder, ops: &[Op], guard: Guard) {
        for &op in ops {
            let location = b.location(op).clone();
            let b = &mut b.located(location);
            if let Some(access) = Access::of(b, op) {
                self.access(b, access, guard);
            } else if let Some(branch) = b.cast::<If>(op) {
                self.branch(b, branch, guard);
            } else if b.is::<For>(op) {
                for result in b.results(op).to_vec() {
                    self.mapping.insert(result, Load::element(b, self.nests.stored[&result], self.own));
                }
            } else if let Some(term) = self.first_term(b, op) {
                self.mapping.insert(b.result(op), self.mapping.get(term));
            } else if !b.has(op, Traits::TERMINATOR) {
                b.clone_op(op, &mut self.mapping);
            }
        }
    }

    /// The other operand of an op that combines it with an identity.
    fn first_term(&self, body: &Body, op: Op) -> Option<Value> {
        let (function, &[lhs, rhs]) = (graph::function(body, op)?, body.operands(op)) else { return None };
        let is_neutral = |value: Value| self.neutral.contains(&(value, function));
        if is_neutral(lhs) { Some(rhs) } else { is_neutral(rhs).then_some(lhs) }
    }

    fn branch(&mut self, b: &mut Builder, branch: If, around: Guard) {
        let (condition, regions) = (self.mapping.get(branch.condition(b)), b.blocks(branch.op()).to_vec());
        for (&region, outcome) in regions.iter().zip([true, false]) {
            self.run(b, &b.op_list(region), Some(&Branch { condition, outcome, around }));
        }
        for (position, result) in b.results(branch.op()).to_vec().into_iter().enumerate() {
            let [on_true, on_false] = [0, 1].map(|side| self.mapping.get(b.yielded(regions[side])[position]));
            self.mapping.insert(result, graph::apply(b, Function::Select, &[condition, on_true, on_false]));
        }
    }

    fn access(&mut self, b: &mut Builder, access: Access, mut guard: Guard) {
        let place = |index: &Affine| index::expand(b, &index.substitute(|term| self.mapping.get(term).into()));
        let index = Vec::from_iter(access.index.iter().map(place));
        let known = self.memory.iter().rfind(|(buffer, index, _)| *buffer == access.buffer && *index == access.index);
        let old = known.map_or_else(|| Load::element(b, access.buffer, &index), |known| known.2);
        if !access.writes {
            self.mapping.insert(access.value(b), old);
            return;
        }
        let mut new = self.mapping.get(access.value(b));
        while let Some(&Branch { condition, outcome, around }) = guard {
            new =
                graph::apply(b, Function::Select, &if outcome { [condition, new, old] } else { [condition, old, new] });
            guard = around;
        }
        Store::build(b, new, access.buffer, &index);
        self.memory.push((access.buffer, access.index, new));
    }
}
