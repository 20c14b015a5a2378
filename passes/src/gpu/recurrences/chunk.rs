//! Writes what one thread does with its chunk of a loop's steps.

use terrace_core::{Affine, Builder, Element, Mapping, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::build::formula::{Operand, formula};
use terrace_dialects::graph::{self, Function, Predicate, Select, float_like};
use terrace_dialects::index;
use terrace_dialects::kernel::{Barrier, WARP};
use terrace_dialects::scan::For;

use super::summaries::Level;
use super::{Layout, Stores};
use crate::gpu::div_rem;
use crate::gpu::scratch::{Scratch, shuffle};
use crate::schedule::recurrences::{Recurrence, TOLERATED_ROUNDINGS};
use crate::support::{Access, all_of, only_if};

type Join<'a> = dyn Fn(&mut Builder, &[Value], &[Value]) -> Vec<Value> + 'a;

pub(super) struct Chunk<'a> {
    pub(super) recurrence: &'a Recurrence,
    pub(super) layout: &'a Layout,
    pub(super) stores: &'a Stores,
    pub(super) scratch: Scratch,
    /// The copies of the ops before the loop.
    pub(super) prologue: Mapping,
    pub(super) thread: Affine,
    pub(super) instance: Affine,
    /// Whether the thread has an instance. If not, it goes along with the last one and stores nothing.
    pub(super) has_instance: Option<Value>,
    pub(super) segment: Affine,
    /// Its place among the chunks of its segment.
    pub(super) slot: Affine,
}

impl Chunk<'_> {
    /// Stores the segment's summary for the last of some levels.
    pub(super) fn summarize(&mut self, b: &mut Builder, levels: &[Level]) {
        let (level, known) = levels.split_last().expect("there is a level");
        let (incoming, _) = self.solve(b, known, false);
        let (_, summary) = self.scan_level(b, level, known, &incoming);
        let place = [self.instance.clone(), self.segment.clone()];
        self.on_first_slot(b, |b| {
            let buffers = &self.stores.summaries[known.len()];
            buffers.iter().zip(summary).for_each(|(&buffer, part)| _ = Store::build(b, part, buffer, &place));
        });
    }

    /// Takes the steps as they are written, from the states that the summaries give.
    pub(super) fn run(&mut self, b: &mut Builder, levels: &[Level]) {
        let (incoming, following) = self.solve(b, levels, self.stores.failures.is_some());
        let count = incoming.len();
        let scales = incoming.iter().filter(|_| self.stores.failures.is_some());
        let scales: Vec<_> = scales.map(|&state| graph::apply(b, Function::Abs, &[state])).collect();
        let [first, end] = self.bounds(b);
        let results =
            For::with(b, [first.clone(), end.clone()], 1, &[&incoming[..], &scales].concat(), |b, position, state| {
                let (step, next) = self.copy_step(b, position, &state[..count], true);
                let mut scales = state[count..].to_vec();
                for level in levels {
                    let Some(kept) = level.retention(b, &step) else { continue };
                    for at in level.positions() {
                        scales[at] =
                            formula(b, [scales[at], kept, next[at]], |[scale, kept, x]| scale * kept + x.abs());
                    }
                }
                [next, scales].concat()
            });
        let (outgoing, scales) = results.split_at(count);

        let last = &self.recurrence.repeat.bounds(b)[1];
        let is_last = index::compare(b, Predicate::Ge, &(first.clone() + &self.layout.steps), last);
        let has_steps = index::compare(b, Predicate::Lt, &first, last);
        let is_first = self.is_first(b);
        let takes_part = graph::apply(b, Function::Or, &[has_steps, is_first]);
        let gives_finals = all_of(b, [Some(is_last), Some(takes_part), self.has_instance]);
        only_if(b, gives_finals, |b| {
            for (&buffer, &state) in self.stores.finals.iter().zip(outgoing) {
                Store::build(b, state, buffer, std::slice::from_ref(&self.instance));
            }
        });
        if let Some(failures) = self.stores.failures {
            let next = self.of_next_chunk(b, &incoming, &following);
            let verdicts = levels.iter().flat_map(|level| agreements(b, &level.positions(), outgoing, &next, scales));
            let verdicts: Vec<_> = verdicts.map(Some).collect();
            let agrees = all_of(b, verdicts).expect("the loop has a state");
            let has_failed = formula(b, [agrees, is_last], |[agrees, is_last]| !(agrees | is_last));
            let none = b.constant(terrace_core::Scalar::from(false));
            let either = |b: &mut Builder, x: &[Value], y: &[Value]| vec![graph::apply(b, Function::Or, &[x[0], y[0]])];
            let (_, any) = self.scan_block(b, &[none], vec![has_failed], &either);
            let place = [self.instance.clone(), self.segment.clone()];
            self.on_first_slot(b, |b| _ = Store::build(b, any[0], failures, &place));
        }
    }

    /// The states that come into this chunk, as far as some levels give them. With `looks_ahead`, also those that come
    /// into the next segment.
    fn solve(&mut self, b: &mut Builder, levels: &[Level], looks_ahead: bool) -> (Vec<Value>, Vec<Value>) {
        let initial = self.prologue.get_all(&self.recurrence.repeat.initial(b));
        let (mut incoming, mut following) = (initial.clone(), initial.clone());
        let (is_first, segment) = (self.is_first(b), self.segment.clone());
        for (number, level) in levels.iter().enumerate() {
            let (within, _) = self.scan_level(b, level, &levels[..number], &incoming);
            let mut states_after = |b: &mut Builder, segments: &Affine, within: &[Value]| {
                let Some(buffers) = self.stores.summaries.get(number) else { return level.apply(b, within, &initial) };
                let earlier = self.join_segments(b, level, buffers, segments, &initial);
                let whole = level.join(b, &earlier, within);
                level.apply(b, &whole, &initial)
            };
            let solved = states_after(b, &segment, &within);
            for position in level.positions() {
                incoming[position] = Select::build(b, is_first, initial[position], solved[&position]);
            }
            if looks_ahead {
                let nothing = level.identity(b, &initial);
                states_after(b, &(segment.clone() + 1), &nothing)
                    .into_iter()
                    .for_each(|(at, state)| following[at] = state);
            }
        }
        (incoming, following)
    }

    /// A level's summaries of the chunks before this one in the segment, and of all of them.
    fn scan_level(
        &mut self,
        b: &mut Builder,
        level: &Level,
        known: &[Level],
        incoming: &[Value],
    ) -> (Vec<Value>, Vec<Value>) {
        let (identity, bounds) = (level.identity(b, incoming), self.bounds(b));
        let carried: Vec<_> = known.iter().flat_map(Level::positions).collect();
        let start = [identity.clone(), carried.iter().map(|&position| incoming[position]).collect()].concat();
        let mut own = For::with(b, bounds, 1, &start, |b, position, state| {
            let (summary, mut states) = (&state[..identity.len()], incoming.to_vec());
            carried.iter().zip(&state[identity.len()..]).for_each(|(&position, &value)| states[position] = value);
            let (step, next) = self.copy_step(b, position, &states, false);
            let step = level.of_step(b, &step);
            [level.join(b, summary, &step), carried.iter().map(|&position| next[position]).collect()].concat()
        });
        own.truncate(identity.len());
        self.scan_block(b, &identity, own, &|b, earlier, later| level.join(b, earlier, later))
    }

    /// The summary of the first segments. Every block joins the same ones in the same way.
    fn join_segments(
        &mut self,
        b: &mut Builder,
        level: &Level,
        buffers: &[Value],
        count: &Affine,
        initial: &[Value],
    ) -> Vec<Value> {
        let share = index::ceil_div(b, &self.layout.segments, self.layout.slots);
        let first = index::mul(b, &self.slot, &share);
        let (end, identity) = (index::min(b, &(first.clone() + share), count), level.identity(b, initial));
        let own = For::with(b, [first, end], 1, &identity, |b, segment, summary| {
            let place = [self.instance.clone(), segment.into()];
            let next: Vec<_> = buffers.iter().map(|&buffer| Load::element(b, buffer, &place)).collect();
            level.join(b, summary, &next)
        });
        self.scan_block(b, &identity, own, &|b, earlier, later| level.join(b, earlier, later)).1
    }

    /// Joins the summaries of an instance's threads, in their order. Returns that of the threads before this one, and
    /// that of all.
    fn scan_block(
        &mut self,
        b: &mut Builder,
        identity: &[Value],
        own: Vec<Value>,
        join: &Join,
    ) -> (Vec<Value>, Vec<Value>) {
        let width = self.layout.width;
        let (mut before, mut all) = (identity.to_vec(), own);
        for mask in (width.ilog2()..WARP.ilog2()).map(|bit| 1 << bit) {
            let others: Vec<_> = all.iter().map(|&part| shuffle(b, part, mask)).collect();
            let bit = index::apply(b, Function::And, &self.thread, &mask.into());
            let is_later = index::compare(b, Predicate::Ne, &bit.into(), &0.into());
            let extended = join(b, &others, &before);
            before = choose(b, is_later, &extended, &before);
            let [earlier, later] = [choose(b, is_later, &others, &all), choose(b, is_later, &all, &others)];
            all = join(b, &earlier, &later);
        }
        let warps = self.layout.threads() / WARP;
        if warps == 1 {
            return (before, all);
        }

        let (rows, (own_warp, _)) = (self.share(b, &all), div_rem(b, &self.thread, WARP));
        let (_, column) = div_rem(b, &self.thread, width);
        let results = For::with(b, [0.into(), warps.into()], 1, &identity.repeat(2), |b, warp, state| {
            let (earlier, so_far) = state.split_at(identity.len());
            let is_own = index::compare(b, Predicate::Eq, &warp.into(), &own_warp);
            let place = [Affine::from(warp) * WARP + &column];
            let next: Vec<_> = rows.iter().map(|&row| Load::element(b, row, &place)).collect();
            [choose(b, is_own, so_far, earlier), join(b, so_far, &next)].concat()
        });
        let (earlier, all) = results.split_at(identity.len());
        (join(b, earlier, &before), all.to_vec())
    }

    /// Puts each thread's values in rows of shared memory, where all may then read them.
    fn share(&mut self, b: &mut Builder, values: &[Value]) -> Vec<Value> {
        let types: Vec<_> =
            values.iter().map(|&it| Type::memref([self.layout.threads()], b.ty(it).element())).collect();
        let rows = self.scratch.take(b, &types).expect("the layout has left room for the summaries");
        rows.iter()
            .zip(values)
            .for_each(|(&row, &value)| _ = Store::build(b, value, row, std::slice::from_ref(&self.thread)));
        Barrier::build(b);
        rows
    }

    /// The states that the next chunk starts from.
    fn of_next_chunk(&mut self, b: &mut Builder, incoming: &[Value], in_next_segment: &[Value]) -> Vec<Value> {
        let (rows, next) = (self.share(b, incoming), self.thread.clone() + self.layout.width);
        let is_here = index::compare(b, Predicate::Lt, &next, &self.layout.threads().into());
        let place = [index::min(b, &next, &(self.layout.threads() - 1).into())];
        let in_segment: Vec<_> = rows.iter().map(|&row| Load::element(b, row, &place)).collect();
        choose(b, is_here, &in_segment, in_next_segment)
    }

    fn number(&self) -> Affine {
        self.segment.clone() * self.layout.slots + &self.slot
    }

    fn is_first(&self, b: &mut Builder) -> Value {
        index::compare(b, Predicate::Eq, &self.number(), &0.into())
    }

    fn bounds(&self, b: &mut Builder) -> [Affine; 2] {
        let whole = self.recurrence.repeat.bounds(b);
        let first = index::mul(b, &self.number(), &self.layout.granules) * Layout::GRANULE + &whole[0];
        let mut end = index::min(b, &(first.clone() + &self.layout.steps), &whole[1]);
        if let Some(has_instance) = self.has_instance {
            let choices = [index::value(b, &end), index::value(b, &first)];
            end = Select::build(b, has_instance, choices[0], choices[1]).into();
        }
        [first, end]
    }

    /// Copies the loop's body. Returns the copies of its values, and the next states.
    fn copy_step(&self, b: &mut Builder, position: Value, states: &[Value], stores: bool) -> (Mapping, Vec<Value>) {
        let (region, mut step) = (self.recurrence.repeat.region(b), self.prologue.clone());
        step.extend(b.arguments(region), &[&[position], states].concat());
        for op in self.recurrence.ops(b) {
            if stores || !Access::of(b, op).is_some_and(|access| access.writes) {
                b.clone_op(op, &mut step);
            }
        }
        let next = step.get_all(b.yielded(region));
        (step, next)
    }

    fn on_first_slot(&self, b: &mut Builder, build: impl FnOnce(&mut Builder)) {
        let is_first = index::compare(b, Predicate::Eq, &self.slot, &0.into());
        let condition = all_of(b, [Some(is_first), self.has_instance]);
        only_if(b, condition, build);
    }
}

fn choose(b: &mut Builder, condition: Value, if_so: &[Value], if_not: &[Value]) -> Vec<Value> {
    if_so.iter().zip(if_not).map(|(&one, &other)| Select::build(b, condition, one, other)).collect()
}

/// For each state of a group, whether `plain` steps have come to where the `next` chunk starts: exactly, or within a few
/// roundings of the sizes that the group's states have had on the way, each as far as the later steps have kept it.
fn agreements(b: &mut Builder, positions: &[usize], plain: &[Value], next: &[Value], scales: &[Value]) -> Vec<Value> {
    let like = plain[positions[0]];
    let (rounding, least) = match b.ty(like).element() {
        Element::F32 => (f64::from(f32::EPSILON) / 2.0, f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON / 2.0, f64::MIN_POSITIVE),
    };
    let floor = float_like(b, like, least);
    let add = |sum: Value, &position: &usize| {
        formula(b, [sum, scales[position]], |[sum, it]| sum + it * (TOLERATED_ROUNDINGS * rounding))
    };
    let tolerance = positions.iter().fold(floor, add);
    let agrees = |&position: &usize| {
        formula(b, [plain[position], next[position], tolerance], |[plain, next, tolerance]| {
            let difference = (plain - next).abs();
            let is_close = difference.gt(0.0.beside(plain)) & difference.lt(tolerance) & tolerance.finite();
            is_close | plain.bits().eq(next.bits()) | (plain.nan() & next.nan())
        })
    };
    positions.iter().map(agrees).collect()
}
