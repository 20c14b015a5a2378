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
//!
//! The target may be a global if nothing can fail once it is written. And a copy from a global is dropped where the
//! global is not written while the copy is read.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Behavior, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{self, Alloc, GetGlobal, Reshape, Resize, Subview};
use terrace_dialects::func::Return;
use terrace_dialects::scan::Assert;
use terrace_dialects::shape;

use super::accesses::{Access, Schedule, accesses, reads_where_written, resolve};
use super::{is_donated, remarks, root};
use crate::{Options, Pass, stages};

pub(crate) static ELIDE_COPIES: Pass =
    Pass::on_functions("elide-copies", "Computes buffers where they would have been copied to", run)
        .takes(&stages::BUFFERS);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    let schedule = Schedule::new(body, entry);
    let globals = Globals::of(body, &schedule);
    let mut schedules = FxHashMap::from_iter([(entry, schedule)]);
    let mut kept = Vec::new();
    for copy in body.find::<buffer::Copy>() {
        if body.is_erased(copy.op()) {
            continue;
        }
        let block = body.parent(copy.op()).expect("a copy is in a block");
        let schedule = schedules.entry(block).or_insert_with(|| Schedule::new(body, block));
        reshape_target_instead(body, copy);
        if globals.sole.contains(&copy.source(body)) && is_unchanged_while_read(body, copy, schedule) == Some(true) {
            let (source, target) = (copy.source(body), copy.target(body));
            body.erase(copy);
            body.replace_uses(target, source);
            body.erase(body.definer(target).expect("the target is an allocation"));
            continue;
        }
        match plan(body, copy, schedule, &globals) {
            Ok(hoisted) => elide(body, copy, &hoisted, schedule),
            Err(obstacle) if body.wants_remarks() => kept.push((copy, obstacle)),
            Err(_) => {}
        }
    }
    // Eliding a later copy may have made an earlier one idle.
    for (copy, obstacle) in kept.into_iter().filter(|(copy, _)| !body.is_erased(copy.op())) {
        remarks::explain(body, copy, obstacle);
    }
    Ok(())
}

/// Why a copy stays.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    /// The source is no temporary of the copy's block.
    SourceIsHeldElsewhere,
    /// The target is in use while the source is.
    TargetIsRead,
    /// The source changes after the copy.
    SourceIsWritten,
    /// An assertion may be what keeps the target in range.
    Check,
    /// Anything else, such as a buffer whose accesses cannot all be seen.
    Unknown,
}

struct Globals {
    /// The storage of each global that only one op takes, so that its uses are all the accesses.
    sole: FxHashSet<Value>,
    /// The time of the last op of the function's own block that may fail, or holds one.
    last_failure: Option<usize>,
}

impl Globals {
    fn of(body: &Body, entry: &Schedule) -> Self {
        let mut by_name = FxHashMap::<String, Vec<Value>>::default();
        for taken in body.find::<GetGlobal>() {
            by_name.entry(taken.global(body).to_string()).or_default().push(taken.result(body));
        }
        let may_fail = |op: Op| {
            let is_dynamic = body.cast::<Alloc>(op).is_some_and(|alloc| !body.ty(alloc.result(body)).is_static());
            body.is::<Assert>(op) || body.is::<Resize>(op) || is_dynamic
        };
        let last = body.walk().into_iter().rfind(|&op| may_fail(op));
        Self {
            sole: by_name.into_values().filter(|taken| taken.len() == 1).flatten().collect(),
            last_failure: last.and_then(|op| entry.time(body, op)),
        }
    }

    /// Whether `home` is a global that may be written from time `first` on.
    fn may_write_early(&self, body: &Body, home: Value, first: usize, schedule: &Schedule) -> bool {
        let is_safe = self.last_failure.is_none_or(|time| time < first);
        self.sole.contains(&home) && Some(schedule.block) == body.entry() && is_safe
    }
}

/// Whether a copy's target is a temporary that is only read, before anything writes the source.
fn is_unchanged_while_read(body: &Body, copy: buffer::Copy, schedule: &Schedule) -> Option<bool> {
    let (source, target) = (copy.source(body), copy.target(body));
    body.producer::<Alloc>(target).filter(|_| body.scope(target) == Some(schedule.block))?;
    let (own, time) = (accesses(body, target)?, |access: &Access| schedule.time(body, access.op));
    let reading = schedule.time(body, copy.op())..=own.iter().map(time).max()?;
    let only_reads = |access: &Access| {
        access.op == copy.op() || (!access.writes && !body.is::<Return>(access.op) && reading.contains(&time(access)))
    };
    let interferes = |access: &Access| access.writes && reading.contains(&time(access));
    Some(own.iter().all(only_reads) && !accesses(body, source)?.iter().any(interferes))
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
fn plan(body: &Body, copy: buffer::Copy, schedule: &Schedule, globals: &Globals) -> Result<Vec<Op>, Obstacle> {
    let source = copy.source(body);
    let target = copy.target(body);
    let home = root(body, target);
    let is_temporary = body.scope(source) == Some(schedule.block) && home != source;
    let alloc = body.producer::<Alloc>(source).filter(|_| is_temporary).ok_or(Obstacle::SourceIsHeldElsewhere)?;

    let own = accesses(body, source).ok_or(Obstacle::Unknown)?;
    let time = |access: &Access| schedule.time(body, access.op);
    let now = schedule.time(body, copy.op()).expect("the copy is in the block");
    let first = own.iter().filter_map(time).fold(now, usize::min);
    let last = own.iter().filter_map(time).fold(now, usize::max);
    let is_ours = body.producer::<Alloc>(home).is_some() || is_donated(body, home);
    let may_write = is_ours || globals.may_write_early(body, home, first, schedule);
    let is_alike = body.ty(source).shape() == body.ty(target).shape()
        && (body.ty(target).is_contiguous() || tolerates_strides(body, source));
    if !may_write || !is_alike || own.iter().any(|access| body.is::<Return>(access.op)) {
        return Err(Obstacle::Unknown);
    }
    if own.iter().any(|access| access.writes && time(access) > Some(now)) {
        return Err(Obstacle::SourceIsWritten);
    }
    let conflicts = |other: &Access| match time(other) {
        Some(time)
            if time == first && body.is::<buffer::Copy>(other.op) && body.operands(other.op) == [target, source] =>
        {
            false
        }
        Some(time) if time == first && !other.writes && reads_where_written(body, other, &own, target) => false,
        Some(time) if (first..now).contains(&time) || (other.writes && (now + 1..=last).contains(&time)) => {
            may_overlap(body, other.view, target)
        }
        _ => false,
    };
    if accesses(body, home).ok_or(Obstacle::Unknown)?.iter().any(conflicts) {
        return Err(Obstacle::TargetIsRead);
    }

    let start = schedule.time(body, alloc.op()).expect("the allocation is in the block");
    let mut hoisted = Vec::new();
    collect_late(body, target, source, start, schedule, &mut hoisted).ok_or(Obstacle::Unknown)?;
    // An assertion on the way may be what keeps the target in range.
    let is_fixed = |view: Op| {
        body.operands(view).len() <= 1 && body.operands(view).iter().all(|&source| body.ty(source).is_static())
    };
    let is_guarded = !(body.ty(target).is_static() && hoisted.iter().all(|&op| is_fixed(op)));
    let assertions_before = |end: usize| schedule.assertions.partition_point(|&time| time < end);
    if is_guarded && assertions_before(start) != assertions_before(now) {
        return Err(Obstacle::Check);
    }
    Ok(hoisted)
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
    /// The most ops that move up for one copy. A guard on compile time.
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
    // The temporary may have started as a copy of the target.
    for idle in body.users(target).filter(|&op| body.operands(op) == [target, target]).collect::<Vec<_>>() {
        if body.is::<buffer::Copy>(idle) && !body.is_erased(idle) {
            body.erase(idle);
        }
    }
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
