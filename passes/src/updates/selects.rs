//! In a loop, chooses between two versions of a large tensor only where they differ.
//!
//! ```text
//! %b = graph.scatter %a at %i with %x          %b = graph.scatter %a at %i with %x
//! %r = graph.select %mask, %b, %a        =>    %y = graph.select %mask[%i], %b[%i], %a[%i]
//!                                              %r = graph.scatter %b at %i with %y
//! ```
//!
//! That is how a batched loop or branch keeps the lanes that are not to change. A select on one flag becomes a branch
//! instead, if one of its sides is a loop's state or a version of it. One that resets rows of a state becomes a branch
//! for each row. All this is always legal, once the checks are explicit.

use terrace_core::{Body, Builder, Op, Result, Value};
use terrace_dialects::graph::{self, Broadcast, Extract, Function, Not, Select, Slice, Update};
use terrace_dialects::shape;

use super::place::{Place, previous_version, read_through};
use super::{LEAST_ELEMENTS, MOST_UPDATES, channel_of, is_in_loop, is_large, loops_around};
use crate::branches::{make_branch, uniform_condition};
use crate::gpu::threads_of_instance;
use crate::support::{loop_nest, when};
use crate::{Options, Pass, cost};

pub(crate) static NARROW_SELECTS: Pass =
    Pass::on_functions("narrow-selects", "Chooses between versions of a tensor only where they differ", run);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for select in body.find::<Select>() {
        // On a GPU the host would have to wait for a branch, unless that is inside an instance's kernel.
        let may_branch = || {
            !options.target().is_gpu || body.ancestors(select.op()).any(|op| threads_of_instance(body, op).is_some())
        };
        if !is_large(body, select.result(body)) || !is_in_loop(body, select.op()) || !may_branch() {
            continue;
        }
        let sides = [select.on_true(body), select.on_false(body)];
        let has_state = || sides.iter().any(|&side| lies_in_state(body, side));
        if let Some(condition) = uniform_condition(body, select.op()).filter(|_| has_state()) {
            make_branch(body, select, condition);
        } else if let Some(difference) = Difference::between(body, sides) {
            narrow(&mut Builder::before(body, select), select, &difference);
        } else if let Some(reset) = Reset::of(body, select) {
            reset.row_by_row(&mut Builder::before(body, select), select);
        }
    }
    Ok(())
}

/// Whether a value can lie in the buffer of a loop's state, so that keeping it costs nothing.
pub(super) fn lies_in_state(body: &Body, value: Value) -> bool {
    let mut pending = vec![value];
    for _ in 0..MOST_UPDATES {
        let Some(value) = pending.pop() else { break };
        match channel_of(body, value) {
            Some(channel) if channel.initial.is_some() => return true,
            Some(channel) => pending.extend(channel.yielded),
            None => pending.extend(previous_version(body, value)),
        }
    }
    false
}

/// How two versions of a tensor differ.
struct Difference {
    /// The updates that only one of the two has had.
    updates: Vec<Op>,
    /// The version that has had more of them.
    newer: Value,
}

impl Difference {
    fn between(body: &Body, versions: [Value; 2]) -> Option<Self> {
        let history = |version: Value| {
            Vec::from_iter(std::iter::successors(Some(version), |&it| previous_version(body, it)).take(MOST_UPDATES))
        };
        let [ones, others] = versions.map(history);
        let (one, other) =
            ones.iter().enumerate().find_map(|(i, it)| Some((i, others.iter().position(|x| x == it)?)))?;
        let updates = ones[..one].iter().chain(&others[..other]).filter_map(|&version| body.definer(version)).collect();
        Some(Self { updates, newer: versions[usize::from(other >= one)] })
    }
}

fn narrow(b: &mut Builder, select: Select, difference: &Difference) {
    let places = Place::of_each(b, &difference.updates);
    let mask = select.condition(b);
    let masks: Vec<_> = places.iter().map(|place| read_through(b, mask, &|b, it| place.read(b, it))).collect();
    // The reads of one version come together, so that `order-updates` seldom has to go back and forth.
    let sides = [select.on_true(b), select.on_false(b)];
    let [on_true, on_false] = sides.map(|side| Vec::from_iter(places.iter().map(|place| place.read(b, side))));
    let mut result = difference.newer;
    for (position, place) in places.iter().enumerate() {
        let chosen = graph::apply(b, Function::Select, &[masks[position], on_true[position], on_false[position]]);
        result = place.write(b, result, chosen);
    }
    b.replace(select, [result]);
}

/// A select that sets some rows of a loop's state back to what no step computes, as at the end of an episode.
struct Reset {
    /// One flag for each row, and the value of those whose rows are kept.
    flags: Value,
    keeps_if: bool,
    state: Value,
    fresh: Value,
}

impl Reset {
    fn of(body: &Body, select: Select) -> Option<Self> {
        let mask = body.producer::<Broadcast>(select.condition(body))?;
        let (flags, ty) = (mask.input(body), body.ty(select.result(body)));
        let rank = body.ty(flags).rank();
        let has_flag_per_row =
            mask.dimensions(body).into_iter().eq(0..rank) && body.ty(flags).shape() == &ty.shape()[..rank];
        let row = ty.with_shape(ty.shape()[rank..].to_vec());
        if rank == 0 || !has_flag_per_row || cost::elements(row) < LEAST_ELEMENTS {
            return None;
        }
        let repeat = loops_around(body, select.op()).next()?;
        let is_fresh = |side: Value| !body.is_defined_in(side, repeat) || body.producer::<Broadcast>(side).is_some();
        let sides = [select.on_true(body), select.on_false(body)];
        let kept =
            (0..2).find(|&it| is_fresh(sides[1 - it]) && !is_fresh(sides[it]) && lies_in_state(body, sides[it]))?;
        Some(Self { flags, keeps_if: kept == 0, state: sides[kept], fresh: sides[1 - kept] })
    }

    fn row_by_row(&self, b: &mut Builder, select: Select) {
        let (mut row, rank) = (shape::sizes(b, self.state), b.ty(self.flags).rank());
        let bounds = Vec::from_iter(row[..rank].iter_mut().map(|size| [0.into(), std::mem::replace(size, 1.into())]));
        let result = loop_nest(b, &bounds, &[], &[self.state], &mut |b, position, state| {
            let flag = Extract::build(b, self.flags, position);
            let is_reset = if self.keeps_if { Not::build(b, flag) } else { flag };
            let mut offsets = position.to_vec();
            offsets.resize(row.len(), 0.into());
            when(b, Some(is_reset), state, |b| {
                let fresh = Slice::window(b, self.fresh, &offsets, &row);
                vec![Update::place(b, state[0], fresh, &offsets)]
            })
        });
        b.replace(select, result);
    }
}
