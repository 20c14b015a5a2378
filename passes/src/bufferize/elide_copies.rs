//! Computes a buffer where it would have been copied to.
//!
//! ```text
//! %tmp = buffer.alloc [64]                      %row = buffer.subview %trace[%t, 0] ...
//! structured.nest { store ..., %tmp[%i] }   =>  structured.nest { store ..., %row[%i] }
//! %row = buffer.subview %trace[%t, 0] ...
//! buffer.copy %tmp, %row
//! ```
//!
//! It is legal when nothing touches the target from the temporary's first use until the copy, and neither is written
//! while the temporary is still read after it. The op that fills the temporary may read the target at the very index
//! that it writes, which is how a loop's state is updated in place.

use std::ops::Range;

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Behavior, Block, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{self, Alloc, Load, Reshape, Store, Subview};
use terrace_dialects::func::Return;
use terrace_dialects::scan::Assert;
use terrace_dialects::shape;
use terrace_dialects::structured::Nest;

use super::root;
use crate::{Options, Pass};

/// The most uses that a buffer and its views may have. Each copy looks at them all, so this keeps the pass linear.
const MAX_USES: usize = 512;

pub(super) static ELIDE_COPIES: Pass =
    Pass::on_functions("elide-copies", "Computes buffers where they would have been copied to", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let mut schedules = FxHashMap::default();
    for copy in body.find::<buffer::Copy>() {
        let block = body.parent(copy.op()).expect("a copy is in a block");
        let schedule = schedules.entry(block).or_insert_with(|| Schedule::new(body, block));
        reshape_target_instead(body, copy);
        if let Some(hoisted) = plan(body, copy, schedule) {
            elide(body, copy, &hoisted, schedule);
        }
    }
    Ok(())
}

/// The order of the ops in one block. An op that is moved or made takes the time of the one that it precedes.
struct Schedule {
    block: Block,
    times: FxHashMap<Op, usize>,
    assertions: Vec<usize>,
}

impl Schedule {
    fn new(body: &Body, block: Block) -> Self {
        let assertions =
            body.ops(block).enumerate().filter(|&(_, op)| body.is::<Assert>(op)).map(|(time, _)| time).collect();
        Self { block, times: body.ops(block).zip(0..).collect(), assertions }
    }

    /// When an op, or the one that holds it, runs, if that is in this block.
    fn time(&self, body: &Body, op: Op) -> Option<usize> {
        let mut following = std::iter::successors(body.ancestor_in(op, self.block), |&op| body.next(op));
        following.find_map(|op| self.times.get(&op).copied())
    }
}

/// One op's use of some of a root buffer's memory.
struct Access {
    op: Op,
    view: Value,
    writes: bool,
}

/// Every access through a buffer and its views, unless one of them escapes or they are too many.
fn accesses(body: &Body, buffer: Value) -> Option<Vec<Access>> {
    let (mut found, mut views, mut budget) = (Vec::new(), vec![buffer], MAX_USES);
    while let Some(view) = views.pop() {
        budget = budget.checked_sub(body.uses(view).len())?;
        for usage in body.uses(view) {
            let op = usage.op();
            if body.has(op, Traits::VIEW) {
                views.push(body.result(op));
            } else if body.is::<Load>(op) || body.is::<Return>(op) {
                found.push(Access { op, view, writes: false });
            } else if body.is::<Store>(op) || body.is::<Nest>(op) || body.is::<buffer::Copy>(op) {
                found.push(Access { op, view, writes: !body.is::<buffer::Copy>(op) || usage.position() == 1 });
            } else if !body.is::<buffer::Dim>(op) {
                return None;
            }
        }
    }
    Some(found)
}

/// Turns a copy from a reshaped buffer into one to a reshaped target, which shows where the data comes from.
fn reshape_target_instead(body: &mut Body, copy: buffer::Copy) {
    while let Some(source) = body.producer::<Reshape>(copy.source(body)).map(|reshape| reshape.source(body))
        && body.ty(source).is_contiguous()
        && Reshape::is_possible(body.ty(copy.target(body)), body.ty(source).shape())
    {
        let b = &mut Builder::before(body, copy);
        let sizes = shape::sizes(b, source);
        let target = Reshape::build(b, copy.target(b), &sizes);
        b.mutate(copy.op(), buffer::Copy::state(source, target));
    }
}

/// The ops that must move up for the target to stand in for the source, if it may.
fn plan(body: &Body, copy: buffer::Copy, schedule: &Schedule) -> Option<Vec<Op>> {
    let (source, target) = (copy.source(body), copy.target(body));
    let alloc = body.producer::<Alloc>(source).filter(|_| body.scope(source) == Some(schedule.block))?;
    let home = root(body, target);
    body.producer::<Alloc>(home).filter(|_| home != source && body.ty(source).shape() == body.ty(target).shape())?;

    let own = accesses(body, source)?;
    let time = |access: &Access| schedule.time(body, access.op);
    let (first, last, now) =
        (own.iter().filter_map(time).min()?, own.iter().filter_map(time).max()?, schedule.time(body, copy.op())?);
    let fits = |access: &Access| !(body.is::<Return>(access.op) || (access.writes && time(access) > Some(now)));
    if !own.iter().all(fits) || !(body.ty(target).is_contiguous() || tolerates_strides(body, source)) {
        return None;
    }
    let conflicts = |other: &Access| match time(other) {
        Some(time) if time == first && !other.writes && reads_where_written(body, other, &own, target) => false,
        Some(time) if (first..now).contains(&time) || (other.writes && (now + 1..=last).contains(&time)) => {
            may_overlap(body, other.view, target)
        }
        _ => false,
    };
    if accesses(body, home)?.iter().any(conflicts) {
        return None;
    }

    let start = schedule.time(body, alloc.op())?;
    let mut hoisted = Vec::new();
    collect_late(body, target, source, start, schedule, &mut hoisted)?;
    // An assertion on the way may be what keeps the target in range.
    let is_fixed = |view: Op| {
        body.operands(view).len() <= 1 && body.operands(view).iter().all(|&source| body.ty(source).is_static())
    };
    let is_guarded = !(body.ty(target).is_static() && hoisted.iter().all(|&op| is_fixed(op)));
    let assertions_before = |end: usize| schedule.assertions.partition_point(|&time| time < end);
    (!is_guarded || assertions_before(start) == assertions_before(now)).then_some(hoisted)
}

/// Whether a buffer's users would also work on one with gaps.
fn tolerates_strides(body: &Body, buffer: Value) -> bool {
    body.users(buffer).all(|op| {
        let is_possible = !body.is::<Reshape>(op)
            || Reshape::only_moves_unit_dimensions(body.ty(buffer).shape(), body.ty(body.result(op)).shape());
        let has_vector = body.operands(op).iter().chain(body.results(op)).any(|&value| body.ty(value).is_vector());
        is_possible && !has_vector && (!body.has(op, Traits::VIEW) || tolerates_strides(body, body.result(op)))
    })
}

/// Collects, in order, the ops that define `value` too late for time `start`. Fails if one of them cannot move.
fn collect_late(
    body: &Body,
    value: Value,
    source: Value,
    start: usize,
    schedule: &Schedule,
    late: &mut Vec<Op>,
) -> Option<()> {
    const MAX_MOVED: usize = 32;
    let is_late = |op: &Op| {
        body.parent(*op) == Some(schedule.block) && schedule.time(body, *op) >= Some(start) && !late.contains(op)
    };
    let Some(op) = body.definer(value).filter(is_late) else { return Some(()) };
    let can_move =
        body.has(op, Traits::VIEW) || body.is::<Alloc>(op) || (body.blocks(op).is_empty() && body.is_speculatable(op));
    if value == source || !can_move || late.len() > MAX_MOVED {
        return None;
    }
    // The op holds its place while its operands are collected, which also bounds the recursion.
    late.push(op);
    body.operands(op).iter().try_for_each(|&operand| collect_late(body, operand, source, start, schedule, late))?;
    late.retain(|&other| other != op);
    late.push(op);
    Some(())
}

/// An index in a view as one in the buffer that the view is taken from, as far as that is simple.
fn resolve(body: &Body, mut view: Value, mut index: Vec<Affine>) -> (Value, Vec<Affine>) {
    loop {
        if let Some(subview) = body.producer::<Subview>(view) {
            let steps = subview.offsets(body).into_iter().zip(subview.strides(body));
            index = index.into_iter().zip(steps).map(|(i, (offset, stride))| i * stride + offset).collect();
            view = subview.source(body);
        } else if let Some(source) = body.producer::<Reshape>(view).map(|reshape| reshape.source(body))
            && Reshape::only_moves_unit_dimensions(body.ty(view).shape(), body.ty(source).shape())
        {
            index = Reshape::carry(body.ty(view).shape(), &index, body.ty(source).shape(), &0.into());
            view = source;
        } else {
            return (view, index);
        }
    }
}

/// Whether a load, in the structured op that fills the temporary, reads only the element of the target that its own
/// point is about to write.
fn reads_where_written(body: &Body, read: &Access, own: &[Access], target: Value) -> bool {
    let (Some(load), Some(nest)) =
        (body.cast::<Load>(read.op), body.parent_op(read.op).filter(|&op| body.is::<Nest>(op)))
    else {
        return false;
    };
    let mut inside = own.iter().filter(|access| body.ancestors(access.op).any(|ancestor| ancestor == nest));
    let (Some(only), None) = (inside.next(), inside.next()) else { return false };
    let is_whole = |store: &Store| body.producer::<Alloc>(store.buffer(body)).is_some();
    let store = body.cast::<Store>(only.op).filter(is_whole);
    let store = store.filter(|store| body.parent(store.op()) == body.parent(load.op()));
    store.is_some_and(|store| resolve(body, target, store.index(body)) == resolve(body, read.view, load.index(body)))
}

/// The buffer that a view of static shape is part of, its first index there, and how far it extends from that.
fn extent(body: &Body, view: Value) -> Option<(Value, Vec<Affine>, Vec<Range<i64>>)> {
    let shape = body.ty(view).static_shape()?;
    let (base, first) = resolve(body, view, vec![0.into(); shape.len()]);
    let (_, last) = resolve(body, view, shape.iter().map(|size| (size - 1).into()).collect());
    let ranges =
        first.iter().zip(last).map(|(first, last)| first.constant()..last.constant().saturating_add(1)).collect();
    Some((base, first.into_iter().map(|first| first.clone() - first.constant()).collect(), ranges))
}

fn may_overlap(body: &Body, one: Value, other: Value) -> bool {
    let (Some((base, origin, ranges)), Some((other_base, other_origin, other_ranges))) =
        (extent(body, one), extent(body, other))
    else {
        return true;
    };
    let is_apart = |d: usize| {
        origin[d] == other_origin[d]
            && (ranges[d].end <= other_ranges[d].start || other_ranges[d].end <= ranges[d].start)
    };
    base != other_base || !(0..origin.len()).any(is_apart)
}

fn elide(body: &mut Body, copy: buffer::Copy, hoisted: &[Op], schedule: &mut Schedule) {
    let (source, target) = (copy.source(body), copy.target(body));
    let alloc = body.definer(source).expect("the source is an allocation");
    let start = schedule.time(body, alloc).expect("the allocation is in the block");
    for &op in hoisted {
        body.move_before(op, alloc);
        schedule.times.insert(op, start);
    }
    body.erase(copy);
    body.replace_uses(source, target);
    body.erase(alloc);
    retype_views(body, target);
}

fn retype_views(body: &mut Body, buffer: Value) {
    for op in body.users(buffer).collect::<Vec<_>>() {
        let inferred = body
            .cast::<Subview>(op)
            .map(|view| view.infer(body))
            .or_else(|| Some(body.cast::<Reshape>(op)?.infer(body)));
        if let Some(Ok(Some(types))) = inferred.filter(|_| !body.ty(buffer).is_contiguous()) {
            body.set_type(body.result(op), types[0]);
            retype_views(body, body.result(op));
        }
    }
}
