//! Runs each group of a batch's instances through all the steps of a loop, and shares the groups among the threads.
//!
//! ```text
//! scan.for %t = 0 to 400 {                      scan.parallel %g to 8 {
//!   nest (%i < 256) {                             %own = buffer.alloc [32], copied from %state[%g * 32 ...]
//!     %state[%i] = f(%state[%i])          =>      scan.for %t = 0 to 400 { nest (%i < 32) { %own[%i] = f(%own[%i]) } }
//!   }                                             ... and copied back
//! }                                             }
//! ```
//!
//! A group's state stays in registers, or at least in the cache, and the threads no longer meet at each step. In a
//! [marked](super::mark) loop, each group also stops as soon as its own instances have. It is legal where [`axes`] finds an
//! axis, if what belongs to no instance is the loop's own: each group repeats that.

use rustc_hash::FxHashMap;
use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Mapping, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer::{Alloc, Subview};
use terrace_dialects::graph::Predicate;
use terrace_dialects::scan::{self, Assert, If, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::{copy, detach_outputs, is_vote_of_instances};
use crate::cleanup::effects::{Writes, has_own_effect};
use crate::schedule::axes::{self, Axis, Site};
use crate::schedule::split::piece_size;
use crate::schedule::strategy::is_long_chain;
use crate::schedule::{kernels, nest};
use crate::support::redirect;
use crate::{Options, Pass, PassOption, cost, stages};

// The default is `tile`'s.
pub(crate) static SPLIT_BATCHES: Pass =
    Pass::on_functions("split-batches", "Runs each group of a batch through all the steps of a loop, in parallel", run)
        .takes(&stages::BUFFERS)
        .with_options(&[
            PassOption::int("min-work", 1 << 17, 0..=i64::MAX, "The fewest simple instructions that are worth threads"),
            PassOption::int("instances", 0, 0..=1 << 20, "The instances in a group; 0 leaves that to the cost model"),
        ]);

/// The most elements of one instance that a group keeps a copy of. An estimate: a larger buffer is a history, of which a
/// step touches little.
const MAX_OWN_ELEMENTS: i64 = 256;

/// The instances that a product needs in a group. An estimate: its kernel then reads the other factor for several strips.
const PRODUCT_ROWS: i64 = 32;

/// The bytes that a group should take of each row of a sequence or trace. An estimate: the hardware fetches shorter runs
/// too late.
const STREAMED_BYTES: i64 = 512;

/// How many times less than its own work a group may repeat of what all have in common. An estimate.
const REPEATED_SHARE: i64 = 4;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let mut pending = Vec::from_iter(body.entry());
    while let Some(block) = pending.pop() {
        for op in body.op_list(block) {
            if body.is::<Nest>(op) || body.is::<Parallel>(op) {
                continue;
            }
            let planned = Batch::of(body, op).and_then(|batch| Some((batch.group_size(body, options)?, batch)));
            match planned.and_then(|(instances, batch)| Some((instances, batch.with_plain_outputs(body)?))) {
                Some((instances, batch)) => batch.split(body, instances),
                None => pending.extend(body.blocks(op)),
            }
        }
    }
    Ok(())
}

/// A loop, and an axis along which it is independent.
struct Batch {
    repeat: Op,
    /// The nest from which the axis was found.
    seed: Nest,
    sites: Vec<Site>,
    axis: Axis,
}

impl Batch {
    fn of(body: &Body, repeat: Op) -> Option<Self> {
        if !body.has(repeat, Traits::REPEATS) || body.results(repeat).iter().any(|&result| body.is_used(result)) {
            return None;
        }
        let ops = body.nested(repeat);
        let can_repeat =
            |&op: &Op| !has_own_effect(body, op) || Writes::of(body, op).is_some() || body.is::<Assert>(op);
        let nests = ops.iter().filter_map(|&op| body.cast::<Nest>(op));
        let seed =
            nests.max_by_key(|nest| cost::estimate(&shape::pick(&nest.sizes(body), &nest.space(body).kept())))?;
        if !ops.iter().all(|op| can_repeat(op) && !body.is::<Parallel>(*op)) {
            return None;
        }
        let space = seed.space(body);
        let mut dimensions = space.kept();
        dimensions.sort_by_key(|&d| std::cmp::Reverse(cost::estimate([&space.sizes[d]])));
        dimensions.into_iter().find_map(|dimension| Self::along(body, repeat, seed, dimension))
    }

    fn along(body: &Body, repeat: Op, seed: Nest, dimension: usize) -> Option<Self> {
        let sites = axes::sites(body, &[repeat])?;
        let axis = Axis::with_votes(body, &sites, seed, dimension, &|nest| is_vote_of_instances(body, nest.op()))?;
        let is_local = |buffer: Value| body.is_defined_in(buffer, repeat);
        let is_whole = |base: &Value| body.producer::<Alloc>(*base).is_some() || body.is_argument(*base);
        let is_shared_write = |site: &Site| site.writes && !axis.bases.contains_key(&site.base) && !is_local(site.root);
        let is_legal = axis.size.terms().iter().all(|term| !is_local(term.0))
            && axis
                .bases
                .keys()
                .all(|base| is_whole(base) && !is_local(*base) || body.producer::<Alloc>(*base).is_some())
            && !sites.iter().any(is_shared_write);
        is_legal.then_some(Self { repeat, seed, sites, axis })
    }

    /// The same, once no reduction goes into a view.
    fn with_plain_outputs(self, body: &mut Body) -> Option<Self> {
        for nest in nests_in(body, self.repeat) {
            if nest
                .outputs(body)
                .iter()
                .any(|&output| body.definer(output).is_some_and(|op| body.has(op, Traits::VIEW)))
            {
                detach_outputs(body, nest);
            }
        }
        Self::along(body, self.repeat, self.seed, self.axis.nests[&self.seed])
    }

    /// The elements that a buffer has for one instance, if that is static.
    fn own_elements(&self, body: &Body, base: Value) -> Option<i64> {
        let sizes = body.ty(base).shape().iter().enumerate().filter(|&(d, _)| d != self.axis.bases[&base]);
        sizes.map(|(_, size)| size.get()).try_fold(1, |count: i64, size| Some(count.saturating_mul(size?)))
    }

    /// Whether each group gets a buffer of its own in place of one that has the axis.
    fn is_private(&self, body: &Body, base: Value) -> bool {
        let is_read = || self.sites.iter().any(|site| site.base == base && !site.writes);
        body.is_defined_in(base, self.repeat)
            || (is_read() && self.own_elements(body, base).is_some_and(|count| count <= MAX_OWN_ELEMENTS))
    }

    /// How many instances a group should have, if it pays to make groups.
    fn group_size(&self, body: &Body, options: &Options) -> Option<i64> {
        let count = cost::estimate([&self.axis.size]);
        let (mut own_work, mut common_work) = (0_i64, 0_i64);
        for nest in nests_in(body, self.repeat) {
            let points = cost::estimate(&nest.sizes(body)).saturating_mul(self.steps_around(body, nest));
            let work = if self.axis.nests.contains_key(&nest) { &mut own_work } else { &mut common_work };
            *work = work.saturating_add(points.saturating_mul(cost::code_size(body, nest)));
        }
        let instances = match options.int("instances") {
            0 => self.natural_size(body, options.target()),
            asked => asked,
        };
        let groups = count / instances;
        let repeats_little = common_work.saturating_mul(groups * REPEATED_SHARE) <= own_work;
        (groups >= 2 && own_work >= options.int("min-work") && repeats_little).then_some(instances)
    }

    /// About how often a nest runs, each time that the loop does.
    fn steps_around(&self, body: &Body, nest: Nest) -> i64 {
        cost::repetitions(body, body.parent(nest.op())) / cost::repetitions(body, body.parent(self.repeat))
    }

    fn natural_size(&self, body: &Body, target: &Target) -> i64 {
        let count = cost::estimate([&self.axis.size]).max(1);
        let nests = || self.axis.nests.keys().copied();
        let least = if nests().any(|nest| kernels::foresee(body, nest, true).is_some()) { PRODUCT_ROWS } else { 1 };
        let is_last =
            |(base, along): (&Value, &usize)| body.ty(*base).shape()[along + 1..].iter().all(|size| *size == 1);
        let private = || self.axis.bases.iter().filter(|(base, _)| self.is_private(body, **base));
        if !private().all(is_last) {
            let points = nests().map(|nest| cost::estimate(&nest.sizes(body)) / count).max().unwrap_or(1);
            return (cost::machine::group_points(target) / points.max(1)).max(least);
        }

        // Several vectors hide each other's latency, as far as their states fit in the registers.
        let widest = self.sites.iter().map(|site| body.ty(site.base).element().bytes() as i64).max().unwrap_or(1);
        let states = private().filter(|(base, _)| !body.is_defined_in(**base, self.repeat));
        let registers: i64 = states.filter_map(|(base, _)| self.own_elements(body, *base)).sum();
        let code: i64 = nests().map(|nest| cost::code_size(body, nest)).sum();
        let is_light =
            8 * registers <= target.vector_registers && code as usize <= cost::machine::ops_in_registers(target) / 4;
        let vectors = if is_light || nests().any(|nest| is_long_chain(body, nest)) { 4 } else { 2 };
        let streams =
            |site: &Site| site.nest.is_some_and(|nest| self.axis.nests.contains_key(&nest)) && self.streams(body, site);
        let bytes = if self.sites.iter().any(streams) { STREAMED_BYTES } else { 0 };
        ((vectors * target.vector_bytes).max(bytes) / widest).max(least)
    }

    /// Whether an access takes a row for the batch from another place at each step.
    fn streams(&self, body: &Body, site: &Site) -> bool {
        let Some(nest) = site.nest else { return false };
        let own = body.arguments(nest.region(body))[self.axis.nests[&nest]];
        let terms = || site.index.iter().flat_map(|i| i.terms()).map(|term| term.0);
        site.index.last().is_some_and(|last| last.coefficient(own) != 0)
            && terms().any(|term| body.is_defined_in(term, self.repeat) && !body.is_defined_in(term, nest.op()))
            && !(self.axis.bases.contains_key(&site.base) && self.is_private(body, site.base))
    }

    /// A static batch gets a second copy of the loop for its last, smaller group, so that both have static sizes.
    fn split(self, body: &mut Body, instances: i64) {
        let (repeat, size) = (self.repeat, self.axis.size.clone());
        let b = &mut Builder::before(body, repeat);
        let (count, region) = (index::ceil_div(b, &size, instances), b.new_block(&[Type::index()]));
        Parallel::build(b, &[count], region);
        let b = &mut b.moved_to_end(region);
        let first = Affine::from(b.arguments(region)[0]) * instances;
        match size.as_constant().map(|size| (size / instances * instances, size % instances)) {
            Some((whole, rest @ 1..)) => {
                let is_whole = index::compare(b, Predicate::Lt, &first, &whole.into());
                let [full, last] = [(first, instances), (whole.into(), rest)].map(|(first, count)| {
                    b.region(&[], |b, _| {
                        self.group(b, &first, &count.into(), count);
                        scan::Yield::build(b, &[]);
                    })
                });
                If::build(b, is_whole, full, last, &[]);
            }
            _ => {
                let count = piece_size(b, &size, &first, instances);
                self.group(b, &first, &count, instances);
            }
        }
        scan::Yield::build(b, &[]);
        body.erase(repeat);
    }

    /// Builds a copy of the loop for `count` instances from `first` on. They are at most `room`.
    fn group(&self, b: &mut Builder, first: &Affine, count: &Affine, room: i64) {
        let repeat = b.clone_op(self.repeat, &mut Mapping::default());
        let (_, seed) = nests_in(b, self.repeat)
            .into_iter()
            .zip(nests_in(b, repeat))
            .find(|pair| pair.0 == self.seed)
            .expect("it is copied");
        let copy = Self::along(b, repeat, seed, self.axis.nests[&self.seed]).expect("the copy has the same axis");
        copy.restrict(b, first, count, room);
    }

    fn restrict(&self, body: &mut Body, first: &Affine, count: &Affine, room: i64) {
        let mut bases: Vec<_> = self.axis.bases.keys().copied().filter(|&base| self.is_private(body, base)).collect();
        bases.sort_unstable();
        let private: FxHashMap<_, _> =
            bases.into_iter().map(|base| (base, self.own_buffer(body, base, first, count, room))).collect();
        for nest in nests_in(body, self.repeat) {
            let Some(&dimension) = self.axis.nests.get(&nest) else { continue };
            nest::restrict(body, nest, dimension, first, count.clone());
            let b = &mut Builder::before(body, nest);
            let space = nest.space(b);
            let sizes = shape::pick(&space.sizes, &space.kept());
            let outputs = nest.outputs(b);
            let part = |output: Value| {
                let mut offsets = vec![Affine::default(); sizes.len()];
                if let Some(&along) = self.axis.bases.get(&output).filter(|_| !private.contains_key(&output)) {
                    offsets[along] = first.clone();
                }
                Subview::window(b, private.get(&output).copied().unwrap_or(output), &offsets, &sizes)
            };
            let outputs: Vec<_> = outputs.into_iter().map(part).collect();
            body.set_operands(nest.op(), 1, &outputs);
        }
        for site in self.sites.iter().filter(|site| !body.is::<Nest>(site.op)).collect::<Vec<_>>() {
            let Some(&own) = private.get(&site.base) else { continue };
            // The site's index is from before the nest was restricted, so it counts from the group's first instance.
            redirect(body, site.op, own, &site.index);
        }
    }

    /// A group's own part of a buffer. One from outside the loop is copied before it, and back after it.
    fn own_buffer(&self, body: &mut Body, base: Value, first: &Affine, count: &Affine, room: i64) -> Value {
        let (along, is_local) = (self.axis.bases[&base], body.is_defined_in(base, self.repeat));
        let anchor = body.definer(base).filter(|_| is_local).unwrap_or(self.repeat);
        let b = &mut if is_local { Builder::after(body, anchor) } else { Builder::before(body, anchor) };
        let mut sizes = shape::sizes(b, base);
        sizes[along] = room.into();
        let own = Alloc::of(b, &sizes, b.ty(base).element());
        if !is_local {
            sizes[along] = count.clone();
            let in_whole = |point: &[Affine]| {
                let mut index = point.to_vec();
                index[along] = index[along].clone() + first;
                index
            };
            copy(b, &sizes, (base, &in_whole), (own, &<[Affine]>::to_vec));
            copy(&mut Builder::after(body, self.repeat), &sizes, (own, &<[Affine]>::to_vec), (base, &in_whole));
        }
        own
    }
}

fn nests_in(body: &Body, op: Op) -> Vec<Nest> {
    body.nested(op).into_iter().filter_map(|op| body.cast(op)).collect()
}
