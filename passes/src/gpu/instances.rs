//! Cuts loops, and groups of nests, into instances that depend on no other.
//!
//! ```text
//! scan.for %t = 0 to 500 {                        scan.parallel %i to 65536 attributes {kernel.threads = 1} {
//!   nest (%i < 65536) {                     =>      %own = buffer.alloc [1], copied from %state[%i]
//!     %state[%i] = f(%state[%i], %x[%t, %i])        scan.for %t = 0 to 500 { %own[0] = f(%own[0], %x[%t, %i]) }
//!   } }                                           }
//! ```
//!
//! A loop over many series thus moves inside each thread, and the rows of a softmax or a normalization each get a block.
//! What does not depend on the instance is repeated by all. It is legal where [`axes`] finds an axis.

use rustc_hash::FxHashMap;
use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Op, OpType, Result, Traits, Type};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::kernel::{self, WARP};
use terrace_dialects::scan::{self, For, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::place::{fits_one_block, is_placed};
use super::reductions::on_first;
use super::storage::{self, Order, Plan};
use super::{
    BLOCK, MAX_TEAM_POINTS, MAX_THREAD_ELEMENTS, instance_loops, power_of_two, products, threads_of_instance,
    with_nested, work_after,
};
use crate::cost::{self, estimate, points};
use crate::schedule::axes::{self, Axis, Site};
use crate::schedule::nest;
use crate::{Options, Pass, stages};

pub(crate) static FIND_INSTANCES: Pass =
    Pass::on_functions("find-instances", "Cuts batched loops and row-wise nests into independent instances", run)
        .takes(&stages::BUFFERS);

/// The fewest instances of a loop that are worth making. An estimate: fewer would leave most of a warp idle.
pub(super) const MIN_SERIES: i64 = 8;
/// Fewer rows than this get a block each only if they are short. An estimate: they would leave over half of a large GPU
/// idle.
const MANY_ROWS: i64 = 64;
/// The fewest steps of a loop that outweighs the small nests around it. An estimate: a warp takes as many for those.
const MIN_LONG_STEPS: i64 = 64;
/// The most nests in a group of rows. A guard on compile time.
const MAX_GROUP: usize = 16;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let Some(entry) = body.entry().filter(|_| !is_placed(body)) else { return Ok(()) };
    let order = Order::of(body);
    let mut pending = vec![entry];
    while let Some(block) = pending.pop() {
        for op in body.op_list(block) {
            if body.parent(op) != Some(block) || body.is::<Parallel>(op) {
                continue;
            }
            if let Some(threads) = threads_of_instance(body, op) {
                if instance_loops::make_parallel(body, For::wrap(op), threads, options.target()) {
                    continue;
                }
                body.remark(op, || "these instances run one after another: they have come to share a buffer".into());
            }
            let found = match body.cast::<Nest>(op) {
                Some(_) if fits_one_block(body, op) => None,
                Some(nest) => rows(body, nest, &order, options.target()),
                None => series(body, op, &order, options.target()),
            };
            match found {
                Some(instances) => _ = instances.build(body),
                None if body.is::<Nest>(op) || body.blocks(op).is_empty() || fits_one_block(body, op) => {}
                None => pending.extend(body.blocks(op)),
            }
        }
    }
    Ok(())
}

/// The instances of a loop over many series.
fn series(body: &Body, op: Op, order: &Order, target: &Target) -> Option<Instances> {
    (body.has(op, Traits::REPEATS) && !body.results(op).iter().any(|&result| body.is_used(result))).then_some(())?;
    let nests = body.nested(op).into_iter().filter_map(|op| body.cast::<Nest>(op));
    let largest = nests.max_by_key(|nest| estimate(&nest.sizes(body)))?;
    Instances::of(body, &[op], Some(largest), MAX_TEAM_POINTS, order, target)
        .filter(|instances| instances.count() >= MIN_SERIES)
}

/// The instances of a reduction along rows together with the nests after it that work on the same rows.
fn rows(body: &Body, first: Nest, order: &Order, target: &Target) -> Option<Instances> {
    let space = first.space(body);
    let (&last, count) = (space.reduced.last()?, estimate(&shape::pick(&space.sizes, &space.kept())));
    (last + 1 == space.sizes.len() && !space.ordered && !products::is_tiled(body, first)).then_some(())?;
    let limit = if count >= MANY_ROWS { i64::MAX } else { MAX_TEAM_POINTS };

    let (mut ops, mut best) = (vec![first.op()], None);
    for nest in work_after(body, first).map_while(|op| body.cast::<Nest>(op)).take(MAX_GROUP - 1) {
        ops.push(nest.op());
        let has_all =
            |it: &Instances| it.count() == count && it.axes.first().is_some_and(|axis| axis.nests.len() == ops.len());
        match Instances::of(body, &ops, Some(first), limit, order, target).filter(has_all) {
            Some(instances) if !products::is_tiled(body, nest) && instances.is_connected(nest) => {
                best = Some(instances)
            }
            _ => break,
        }
    }
    best
}

/// Some ops of one block, and how they are to be cut. With no axes there is one instance.
pub(super) struct Instances {
    ops: Vec<Op>,
    sites: Vec<Site>,
    axes: Vec<Axis>,
    threads: i64,
    storage: Plan,
}

/// Whether a kernel can hold an op: its buffers can be made before it runs, and are only accessed.
pub(super) fn is_self_contained(body: &Body, op: Op) -> bool {
    let can_go_first = |nested: Op| {
        let is_early =
            || body.is::<Alloc>(nested) && body.operands(nested).iter().all(|&size| !body.is_defined_in(size, op));
        let gives_storage =
            !body.has(nested, Traits::VIEW) && body.results(nested).iter().any(|&it| body.ty(it).is_memref());
        !body.is::<Parallel>(nested)
            && !body.is::<terrace_dialects::host::Invoke>(nested)
            && (!gives_storage
                || body.is_pure(nested) && body.operands(nested).is_empty() && body.blocks(nested).is_empty()
                || is_early())
    };
    body.with_nested(op).all(can_go_first) && axes::sites(body, &[op]).is_some()
}

impl Instances {
    /// The axes are those through `seed`. Fails if a nest would have more than `limit` points in an instance.
    pub(super) fn of(
        body: &Body,
        ops: &[Op],
        seed: Option<Nest>,
        limit: i64,
        order: &Order,
        target: &Target,
    ) -> Option<Self> {
        ops.iter().all(|&op| is_self_contained(body, op)).then_some(())?;
        let sites = axes::sites(body, ops)?;
        let axes = seed.map(|seed| axes::axes(body, &sites, seed)).unwrap_or_default();
        let is_known_early =
            |axis: &Axis| axis.size.terms().iter().all(|term| ops.iter().all(|&op| !body.is_defined_in(term.0, op)));
        axes.iter().all(is_known_early).then_some(())?;

        let (mut most, mut most_in_loops) = (1, 1);
        for nest in with_nested(body, ops).into_iter().filter_map(|op| body.cast::<Nest>(op)) {
            let mut sizes = nest.sizes(body);
            axes.iter().filter_map(|axis| axis.nests.get(&nest)).for_each(|&d| sizes[d] = 1.into());
            let known = points(&sizes).or((limit == i64::MAX).then(|| estimate(&sizes)));
            let own = known.filter(|&points| points <= limit)?;
            most = most.max(own);
            if !ops.contains(&nest.op()) {
                most_in_loops = most_in_loops.max(own);
            }
        }
        // Lone threads need to be many, since each works through its nests by itself.
        let is_tiny = most
            <= if axes.is_empty() { 4 } else { MAX_THREAD_ELEMENTS.min(estimate(axes.iter().map(|axis| &axis.size))) };
        // Every thread repeats the scalar work of a long loop, so a nest outside that gets no threads for itself.
        let has_long_loop = ops.iter().any(|&op| !body.is::<Nest>(op) && cost::steps(body, op) >= MIN_LONG_STEPS);
        let busiest = if has_long_loop { most_in_loops.max(most / MIN_LONG_STEPS) } else { most };
        let threads =
            if is_tiny { 1 } else { power_of_two(if axes.is_empty() { busiest } else { busiest / 4 }, WARP, BLOCK) };
        let storage = storage::choose(body, ops, &sites, &axes, threads, order, target)?;
        Some(Self { ops: ops.to_vec(), sites, axes, threads, storage })
    }

    fn count(&self) -> i64 {
        estimate(self.axes.iter().map(|axis| &axis.size))
    }

    /// Whether a nest shares a buffer with the others.
    fn is_connected(&self, nest: Nest) -> bool {
        let (own, others): (Vec<_>, Vec<_>) = self.sites.iter().partition(|site| site.nest == Some(nest));
        own.iter().any(|site| others.iter().any(|other| other.root == site.root))
    }

    /// Moves the ops into a `scan.parallel`, which stands where the last of them did.
    pub(super) fn build(self, body: &mut Body) -> Op {
        let Self { ops, sites, axes, threads, storage: plan } = self;
        let b = &mut Builder::before(body, ops[ops.len() - 1]);
        let sizes: Vec<_> = axes.iter().map(|axis| axis.size.clone()).collect();
        let (count, region) = (index::product(b, &sizes), b.new_block(&[Type::index()]));
        let holder = Parallel::build(b, &[count], region).op();
        b.set_attribute(holder, kernel::THREADS, threads.into());

        let b = &mut b.moved_to_end(region);
        let place: Vec<_> = axes.iter().zip(nest::delinearize(b, &b.arguments(region)[0].into(), &sizes)).collect();
        ops.iter().for_each(|&op| b.insert(op));
        let end = scan::Yield::build(b, &[]).op();
        let gives_storage = |&op: &Op| !b.has(op, Traits::VIEW) && b.results(op).iter().any(|&it| b.ty(it).is_memref());
        Vec::from_iter(b.nested(holder).into_iter().filter(gives_storage))
            .into_iter()
            .for_each(|op| b.move_before(op, holder));
        storage::sink(b, holder, |body, op| body.has(op, Traits::VIEW));
        // The views that were sunk may come to be of private storage, which must go before them.
        for private in &plan.private {
            let first = if private.is_cut(&axes) { ops[0] } else { b.first(region).expect("it has ops") };
            private.apply(b, holder, [first, end], &sites, &place);
        }
        for nest in with_nested(b, &ops).into_iter().filter_map(|op| b.cast::<Nest>(op)).collect::<Vec<_>>() {
            let cuts: Vec<_> = place.iter().filter_map(|(axis, at)| Some((*axis.nests.get(&nest)?, at))).collect();
            restrict(&mut Builder::before(b, nest), nest, holder, &cuts);
        }
        let mut runs = plan.common_stores;
        let positions: FxHashMap<Op, usize> = b.nested(holder).into_iter().zip(0..).collect();
        runs.sort_by_key(|store| positions[store]);
        for run in runs.chunk_by(|&one, &next| b.next(one) == Some(next)).collect::<Vec<_>>() {
            let instance = b.arguments(region)[0].into();
            on_first(&mut Builder::after(b, run[run.len() - 1]), &instance, |b| {
                run.iter().for_each(|&store| b.insert(store))
            });
        }
        holder
    }
}

/// Makes a nest compute only one position along some of its dimensions.
fn restrict(b: &mut Builder, nest: Nest, holder: Op, cuts: &[(usize, &Affine)]) {
    if cuts.is_empty() {
        return;
    }
    let mut offsets = vec![Affine::default(); nest.sizes(b).len()];
    for &(dimension, at) in cuts {
        nest::restrict(b, nest, dimension, at, 1.into());
        offsets[dimension] = at.clone();
    }
    let is_private =
        |body: &Body, output| body.producer::<Alloc>(output).is_some() && body.is_defined_in(output, holder);
    nest::restrict_outputs(b, nest, &offsets, is_private);
}
