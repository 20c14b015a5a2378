//! Launches a running total or a linear recurrence so that the whole device shares its steps.
//!
//! ```text
//!                                           launch { each block stores the summary of its segment }
//! scan.for %t = 0 to 4000000 state(%x) {    launch { each thread joins the summaries of all before its chunk,
//!   %y = %a * %x + %bs[%t]             =>            and takes the chunk's steps as written from the state that gives }
//!   buffer.store %y, %ys[%t] ... }          launch { if a chunk did not end where the next began, the plain loop }
//! ```
//!
//! A thread has a *chunk* of consecutive steps, and a block a *segment* of consecutive chunks. Which loops qualify is
//! decided as for `block-recurrences`, and as there a product of coefficients that overflows or underflows costs only
//! time. Totals need no such test. The chunks follow from the shapes alone.

mod chunk;
mod summaries;

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Element, Mapping, Op, Scalar, Traits, Value};
use terrace_dialects::buffer::{Alloc, Load};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::index;
use terrace_dialects::kernel::{self, WARP};
use terrace_dialects::scan::{For, If, Parallel, Yield};
use terrace_dialects::structured::Space;

use self::chunk::Chunk;
use self::summaries::{Level, Total};
use super::scratch::Scratch;
use super::{BLOCK, div_rem, inside, place, power_of_two};
use crate::cleanup::effects::Storage;
use crate::cost::{estimate, machine};
use crate::rounding::has_twin_test;
use crate::schedule::recurrences::{Recurrence, stride};
use crate::support::{Access, region_of};

/// The fewest steps that repay the launches. An estimate: one thread takes them in some ten microseconds.
const MIN_STEPS: i64 = 512;
/// The most groups of states that are solved one after another. An estimate: each takes a launch, and repeats the work
/// of those before.
const MAX_LEVELS: usize = 4;

/// The recurrence that a loop is, if it is long and may be regrouped.
fn recurrence(body: &Body, repeat: For, reassociate: bool) -> Option<Recurrence> {
    let [first, end] = &repeat.bounds(body)[..] else { return None };
    let recurrence = Recurrence::traced(body, repeat).filter(|_| estimate([&(end.clone() - first)]) >= MIN_STEPS)?;
    if Total::all(body, &recurrence, reassociate).is_some() {
        return Some(recurrence);
    }
    // The plain loop may have to start over, so it must not have overwritten what it reads.
    let accesses = recurrence.accesses(body);
    let written = Vec::from_iter(accesses.iter().filter(|it| it.writes).map(|it| Storage::of(body, it.buffer)));
    let is_written = |it: &Access| written.iter().any(|&own| Storage::may_overlap(own, Storage::of(body, it.buffer)));
    let keeps_inputs = accesses.iter().all(|it| it.writes || !is_written(it));
    recurrence
        .linear(body)
        .filter(|it| reassociate && keeps_inputs && it.groups.len() <= MAX_LEVELS && !has_twin_test(body))
}

/// Whether an op is a loop that can be shared out, provided that its kernel holds little else.
pub(super) fn is_parallel(body: &Body, op: Op, reassociate: bool) -> bool {
    body.cast(op).is_some_and(|repeat| recurrence(body, repeat, reassociate).is_some())
}

/// Whether every thread may repeat an op ahead of such a loop.
pub(super) fn may_precede(body: &Body, op: Op) -> bool {
    body.blocks(op).is_empty() && body.has_only_effects(op, Traits::READS)
}

/// If each of some instances is such a loop, launches its steps. What is left for the instances to do stays in their
/// region. Returns whether that is nothing.
pub(super) fn launch(body: &mut Body, instances: Parallel, reassociate: bool, target: &Target) -> bool {
    let (region, count) = (instances.region(body), instances.count(body).swap_remove(0));
    let prologue: Vec<_> =
        body.ops(region).take_while(|&op| may_precede(body, op) && body.next(op).is_some()).collect();
    let repeat = body.ops(region).nth(prologue.len()).and_then(|op| body.cast::<For>(op));
    let Some(recurrence) = repeat.and_then(|repeat| recurrence(body, repeat, reassociate)) else { return false };
    let repeat = recurrence.repeat;
    let epilogue: Vec<_> = body.following(repeat.op()).filter(|&op| body.next(op).is_some()).collect();
    let is_inner = |&(term, _): &(Value, i64)| body.is_defined_in(term, instances.op());
    let is_worthwhile = estimate([&count]) * Layout::GRANULE <= machine::busy_threads(target);
    if !is_worthwhile
        || repeat.bounds(body).iter().flat_map(Affine::terms).any(is_inner)
        || epilogue.iter().any(|&op| !body.blocks(op).is_empty())
        || overwrites_prologue(body, &recurrence, &prologue)
    {
        return false;
    }

    let levels = match Total::all(body, &recurrence, reassociate) {
        Some(totals) => vec![Level::Totals(totals)],
        None => recurrence.groups.iter().map(|group| Level::Linear(&recurrence, group)).collect(),
    };
    let b = &mut Builder::before(body, instances);
    let b = &mut b.located(b.location(repeat.op()).clone());
    let layout = Layout::choose(b, &recurrence, &count, target);
    let stores = Stores::new(b, repeat, &levels, &[count.clone(), layout.segments.clone()], !epilogue.is_empty());
    let groups = index::ceil_div(b, &count, layout.width);
    let blocks = index::mul(b, &groups, &layout.segments);
    for solved in (0..stores.summaries.len()).chain([levels.len()]) {
        super::launch(b, blocks.clone(), layout.threads(), |b, block, thread| {
            let [group, segment] =
                [Function::Div, Function::Rem].map(|it| index::apply(b, it, &block, &layout.segments));
            let (slot, column) = div_rem(b, &thread, layout.width);
            let mut instance = Affine::from(group) * layout.width + column;
            let has_instance = inside(b, &instance, &count, layout.width).filter(|_| layout.width > 1);
            if has_instance.is_some() {
                instance = index::min(b, &instance, &(count.clone() - 1));
            }
            let mut copies = Mapping::default();
            copies.insert(b.arguments(region)[0], index::value(b, &instance));
            prologue.iter().for_each(|&op| _ = b.clone_op(op, &mut copies));
            let scratch = Scratch::new(b.block().expect("it is in the launch"), kernel::MAX_SHARED_BYTES);
            let (recurrence, layout, stores, segment) = (&recurrence, &layout, &stores, segment.into());
            let mut chunk = Chunk {
                recurrence,
                layout,
                stores,
                scratch,
                prologue: copies,
                thread,
                instance,
                has_instance,
                segment,
                slot,
            };
            match levels.get(..=solved) {
                Some(levels) => chunk.summarize(b, levels),
                None => chunk.run(b, &levels),
            }
        });
    }
    if stores.failures.is_none() && epilogue.is_empty() {
        return true;
    }
    take_finals(body, instances, repeat, &stores, &layout);
    false
}

/// Whether the loop writes what the ops before it read, which every thread does at its own time.
fn overwrites_prologue(body: &Body, recurrence: &Recurrence, prologue: &[Op]) -> bool {
    let read =
        Vec::from_iter(prologue.iter().filter_map(|&op| Access::of(body, op)).map(|it| Storage::of(body, it.buffer)));
    let written = recurrence.accesses(body).into_iter().filter(|it| it.writes).map(|it| Storage::of(body, it.buffer));
    written.into_iter().any(|storage| read.iter().any(|&other| Storage::may_overlap(other, storage)))
}

/// Replaces the loop by the states that the chunks have left, unless one of those has failed.
fn take_finals(body: &mut Body, instances: Parallel, repeat: For, stores: &Stores, layout: &Layout) {
    let (instance, results) = (Affine::from(body.arguments(instances.region(body))[0]), repeat.results(body));
    let b = &mut Builder::before(body, repeat);
    let load = |b: &mut Builder| {
        Vec::from_iter(stores.finals.iter().map(|&buffer| Load::element(b, buffer, std::slice::from_ref(&instance))))
    };
    let finals = match stores.failures {
        None => load(b),
        Some(failures) => {
            let (any, none) = (Alloc::of(b, &[], Element::I1), b.constant(Scalar::from(false)));
            let region = region_of(b, 1, |b, at| vec![Load::element(b, failures, &[instance.clone(), at[0].clone()])]);
            let combiner = Some(graph::combiner_of_each(b, &[Function::Or], &[Element::I1.into()]));
            let space = Space::parallel(vec![layout.segments.clone()], region);
            b.create(Space { reduced: vec![0], inits: vec![none], combiner, ..space }.nest(&[any]));
            let has_failed = Load::element(b, any, &[]);
            let needed = &results[..stores.finals.len()];
            let plain = b.region(&[], |b, _| {
                let copy = b.clone_op(repeat.op(), &mut Mapping::default());
                let states = b.results(copy)[..needed.len()].to_vec();
                Yield::build(b, &states);
            });
            let solved = b.region(&[], |b, _| {
                let states = load(b);
                Yield::build(b, &states);
            });
            let threads = if layout.segments == 1 { 1 } else { BLOCK };
            b.set_attribute(instances.op(), kernel::THREADS, threads.into());
            If::build(b, has_failed, plain, solved, &b.types(needed)).results(b)
        }
    };
    results.into_iter().zip(finals).for_each(|(result, state)| body.replace_uses(result, state));
    body.erase(repeat);
}

/// How the steps of all instances are shared out.
struct Layout {
    /// The instances in a block. They are several if they lie side by side in memory.
    width: i64,
    /// The chunks in a segment.
    slots: i64,
    segments: Affine,
    /// The steps in a chunk, and how many granules those make.
    steps: Affine,
    granules: Affine,
}

impl Layout {
    /// A chunk has a multiple of so many steps, which makes its accesses whole sectors.
    const GRANULE: i64 = 8;
    /// One segment is enough if its chunks then have at most so many steps. An estimate: they take as long as a launch.
    const MAX_SOLE_STEPS: i64 = 32;
    /// The most summaries of segments that a thread joins. An estimate: as many as it has steps.
    const MAX_JOINED: i64 = 16;

    fn choose(b: &mut Builder, recurrence: &Recurrence, count: &Affine, target: &Target) -> Self {
        let (bounds, position) = (recurrence.repeat.bounds(b), recurrence.repeat.position(b));
        let total = index::max(b, &(bounds[1].clone() - &bounds[0]), &1.into());
        let is_along_rows = recurrence.accesses(b).iter().any(|it| matches!(stride(b, it, position), Some(1 | -1)));
        let width = if is_along_rows { 1 } else { power_of_two(estimate([count]), 1, WARP) };
        let wanted = total.as_constant().map_or(BLOCK, |total| total / Self::GRANULE * width);
        let slots = power_of_two(wanted, WARP, BLOCK) / width;

        let filling = 2 * machine::busy_threads(target) / (estimate([count]).max(1) * slots);
        let is_short = total.as_constant().is_some_and(|total| total <= slots * Self::MAX_SOLE_STEPS);
        let most = if is_short { 1 } else { filling.clamp(1, slots * Self::MAX_JOINED) };
        let granules = index::ceil_div(b, &total, most * slots * Self::GRANULE);
        let segments = match (total.as_constant(), granules.as_constant()) {
            (Some(_), Some(granules)) => index::ceil_div(b, &total, granules * slots * Self::GRANULE),
            _ => {
                let shortest = index::ceil_div(b, &total, slots * Self::GRANULE);
                index::min(b, &shortest, &most.into())
            }
        };
        let segments = if most == 1 { 1.into() } else { segments };
        Self { width, slots, segments, steps: granules.clone() * Self::GRANULE, granules }
    }

    fn threads(&self) -> i64 {
        self.width * self.slots
    }
}

/// What one launch leaves for the next.
struct Stores {
    /// For each level, each part of the summary of each instance and segment. There are none if there is one segment.
    summaries: Vec<Vec<Value>>,
    /// Whether a chunk has not ended where the next began, for each instance and segment. Totals have none.
    failures: Option<Value>,
    /// The last states of each instance, if they are needed.
    finals: Vec<Value>,
}

impl Stores {
    fn new(b: &mut Builder, repeat: For, levels: &[Level], sizes: &[Affine; 2], needs_finals: bool) -> Self {
        let alloc = |b: &mut Builder, sizes: &[Affine], element: Element| {
            let buffer = Alloc::of(b, sizes, element);
            place::mark(b, buffer);
            buffer
        };
        let like = |b: &mut Builder, sizes: &[Affine], values: Vec<Value>| {
            Vec::from_iter(values.into_iter().map(|value| alloc(b, sizes, b.ty(value).element())))
        };
        let initial = repeat.initial(b);
        let summary = |level: &Level| {
            let identity = level.identity(b, &initial);
            like(b, sizes, identity)
        };
        Self {
            summaries: levels.iter().filter(|_| sizes[1] != 1).map(summary).collect(),
            failures: matches!(levels[0], Level::Linear(..)).then(|| alloc(b, sizes, Element::I1)),
            finals: if needs_finals { like(b, &sizes[..1], initial) } else { Vec::new() },
        }
    }
}
