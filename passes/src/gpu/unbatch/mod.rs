//! Undoes `vmap`: a loop over a batch becomes the program of one instance, inside a loop over the instances.
//!
//! ```text
//! %y = scan.while state(%x : [65536, 2]) {           scan.for %i = 0 to 65536 state(%y) {
//!   scan.yield any(test(%x))                           %own = scan.while state(%x : [1, 2]) {
//! } do {                                       =>        scan.yield test(%x)
//!   scan.yield select(test(%x), f(%x), %x) }           } do { scan.yield f(%x) }
//!                                                      scan.yield %y with %own at [%i, 0]
//!                                                    } attributes {kernel.threads = 1}
//! ```
//!
//! The later passes then treat an instance as they would the unbatched program, and keep its small tensors in registers.
//! `find-instances` makes the outer loop one kernel, in which each instance has so many threads and runs to its own end.
//! The work before and after the loop goes along if it is as small, and a batch of small factorizations counts as a loop.
//!
//! It is legal along an axis that [`links`] finds through every op, once the checks are explicit. What does not depend
//! on the instance is repeated by all.

mod cut;
mod group;
mod links;
mod streams;

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Element, Op, Result, Traits, Type, Value};
use terrace_dialects::graph::Reduce;
use terrace_dialects::kernel::{self, WARP};
use terrace_dialects::scan::{For, While};
use terrace_dialects::shape;

use self::cut::Cut;
use self::group::{Extent, Group, can_repeat, result_elements};
use super::instances::MIN_SERIES;
use super::{BLOCK, MAX_TEAM_POINTS, MAX_THREAD_ELEMENTS, MAX_THREAD_POINTS, power_of_two};
use crate::algorithms::is_on_matrices;
use crate::cost::{self, estimate, machine};
use crate::{Options, Pass, PassOption, stages};

pub(crate) static UNBATCH: Pass =
    Pass::on_functions("unbatch", "Turns a loop over a batch into the program of one instance", run)
        .takes(&stages::PLAIN_LOOPS)
        .with_options(&[PassOption::flag("reassociate", true, "Whether the sum of a trace may be regrouped")]);

/// The most elements that the instances' copies of one common tensor may have together. An estimate of the memory that
/// any GPU can spare.
const MAX_COPIED_ELEMENTS: i64 = 1 << 24;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let mut pending = Vec::from_iter(body.entry());
    while let Some(block) = pending.pop() {
        for op in body.op_list(block) {
            let is_gone = body.is_erased(op) || threads_of_instance(body, op).is_some();
            if !is_gone && !unbatch(body, op, options) && body.has(op, Traits::REGION_EFFECTS) {
                pending.extend(body.blocks(op));
                if body.wants_remarks() && waits_for_all(body, op) {
                    body.remark(op, || {
                        "the instances of this loop go on together: a step of one may depend on the others".into()
                    });
                }
            }
        }
    }
    Ok(())
}

/// Whether an op is a loop that asks a batch of flags whether to go on.
fn waits_for_all(body: &Body, op: Op) -> bool {
    let is_batch = |flags: Type| flags.element() == Element::I1 && cost::elements(flags) > MAX_THREAD_ELEMENTS;
    let is_vote = |op: Op| body.is::<Reduce>(op) && is_batch(body.ty(body.operands(op)[0]));
    body.cast::<While>(op).is_some_and(|repeat| body.ops(repeat.test(body)).any(is_vote))
}

/// The threads that each step of a loop is to have, if those steps are the instances of a batch.
pub(crate) fn threads_of_instance(body: &Body, op: Op) -> Option<i64> {
    body.cast::<For>(op).and(body.attribute(op, kernel::THREADS))?.as_int()
}

/// Returns whether the op has gone into a loop over instances.
fn unbatch(body: &mut Body, seed: Op, options: &Options) -> bool {
    let Some(mut batch) = Batch::of(body, seed, options.target()) else { return false };
    if let Some(repeat) = body.cast::<For>(seed) {
        if batch.is_wide(options.target()) {
            streams::compute_rows_inside(body, repeat, batch.count());
            streams::reduce_traces_inside(body, repeat, options.flag("reassociate"));
        }
        streams::transpose_traces_inside(body, repeat);
        let Some(with_streams) = Batch::of(body, seed, options.target()) else { return false };
        batch = with_streams;
    }

    let suits = |body: &Body, op: Op, cuts: &[Cut]| batch.admits(Extent::of(body, op, cuts));
    // A large result that is only moved is better left to its reader.
    let is_small = |body: &Body, op: Op, cuts: &[Cut]| {
        let elements = |&result: &Value| result_elements(body, result, cuts);
        body.has(op, Traits::REPEATS) || body.results(op).iter().map(elements).all(|it| it <= batch.most_elements())
    };
    let alone = Group::of(seed, batch.cuts.clone());
    let mut with_users = alone.clone();
    with_users.add_users(body, |op, cuts| suits(body, op, cuts) && is_small(body, op, cuts));
    [with_users, alone].into_iter().any(|mut group| {
        group.add_producers(body, group.members[group.members.len() - 1], |op, cuts| suits(body, op, cuts));
        group.build(body, &batch.counts, batch.threads().expect("it was chosen for its threads"))
    })
}

/// The axes along which an op is to be cut.
#[derive(Default)]
struct Batch {
    cuts: Vec<Cut>,
    counts: Vec<Affine>,
    extent: Extent,
}

impl Batch {
    /// Takes the longest axes, until the instances are small and many.
    fn of(body: &mut Body, seed: Op, target: &Target) -> Option<Self> {
        let is_loop = body.is::<For>(seed) || body.is::<While>(seed);
        if !(is_loop || is_on_matrices(body, seed)) || !can_repeat(body, seed) {
            return None;
        }
        let mut batch = Self::default();
        for (result, dimension, count) in dimensions(body, seed) {
            if batch.threads() == Some(1) && batch.count() >= machine::busy_threads(target) {
                break;
            }
            let Some(cut) = Cut::through(body, seed, vec![(result, dimension)]) else { continue };
            let cut = with_other_results(body, seed, cut, (result, dimension));
            let goes_with = |other: &Cut| {
                cut.values.iter().all(|(value, d)| other.values.get(value) != Some(d))
                    && body.results(seed).iter().all(|it| cut.values.contains_key(it) == other.values.contains_key(it))
            };
            if batch.cuts.iter().all(goes_with) {
                batch.cuts.push(cut);
                batch.counts.push(count);
                batch.extent = Extent::of(body, seed, &batch.cuts);
            }
        }
        // Neighbouring threads take neighbours in memory.
        let first =
            body.results(seed).iter().find(|result| batch.cuts.iter().all(|it| it.values.contains_key(result)))?;
        let mut axes: Vec<_> = batch.cuts.into_iter().zip(batch.counts).collect();
        axes.sort_by_key(|(cut, _)| cut.values[first]);
        (batch.cuts, batch.counts) = axes.into_iter().unzip();
        batch.threads().is_some_and(|threads| is_loop || threads == 1).then_some(batch)
    }

    fn count(&self) -> i64 {
        estimate(&self.counts)
    }

    /// Lone threads need to be many, since each works through its tensors by itself.
    fn threads(&self) -> Option<i64> {
        let Extent { elements, points, .. } = self.extent;
        if self.cuts.is_empty() || !self.admits(self.extent) {
            None
        } else if elements <= MAX_THREAD_ELEMENTS && points <= MAX_THREAD_POINTS.min(self.count()) {
            Some(1)
        } else {
            (points <= MAX_TEAM_POINTS && self.count() >= MIN_SERIES).then(|| power_of_two(points / 4, WARP, BLOCK))
        }
    }

    /// Whether it has a warp of lone threads for each multiprocessor.
    fn is_wide(&self, target: &Target) -> bool {
        self.threads() == Some(1) && self.count() >= target.multiprocessors * WARP
    }

    /// The most elements that an instance may have of a tensor that it computes.
    fn most_elements(&self) -> i64 {
        self.extent.elements.max(MAX_THREAD_ELEMENTS)
    }

    fn admits(&self, extent: Extent) -> bool {
        let has_room =
            extent.common <= MAX_THREAD_ELEMENTS || extent.common.saturating_mul(self.count()) <= MAX_COPIED_ELEMENTS;
        has_room
            && extent.elements <= self.most_elements()
            && extent.points <= self.extent.points.max(MAX_THREAD_POINTS)
    }
}

/// The dimensions of an op's results that have several positions, with their sizes, from the longest on.
fn dimensions(body: &mut Body, op: Op) -> Vec<(Value, usize, Affine)> {
    /// How many are tried. A guard on compile time.
    const MOST: usize = 16;
    let b = &mut Builder::before(body, op);
    let mut found = Vec::new();
    for result in b.results(op).to_vec().into_iter().filter(|&result| b.ty(result).is_tensor()).collect::<Vec<_>>() {
        let sizes = (0..b.ty(result).rank()).filter_map(|d| Some((result, d, shape::derived_size(b, result, d)?)));
        found.extend(sizes.filter(|(_, _, size)| *size != 0 && *size != 1));
    }
    found.sort_by_key(|(_, _, size)| std::cmp::Reverse(estimate([size])));
    found.truncate(MOST);
    found
}

/// Extends an axis to the results that it does not reach, which are independent of those that it does.
fn with_other_results(body: &Body, op: Op, mut cut: Cut, axis: (Value, usize)) -> Cut {
    for &result in body.results(op) {
        let mut alike = (0..body.ty(result).rank()).filter(|&d| crate::cleanup::same_size(body, (result, d), axis));
        if !cut.values.contains_key(&result) {
            let apart = |further: &Cut| further.values.keys().all(|value| !cut.values.contains_key(value));
            let further = alike.find_map(|d| Cut::through(body, op, vec![(result, d)]).filter(apart));
            further.into_iter().for_each(|further| cut.extend(further));
        }
    }
    cut
}
