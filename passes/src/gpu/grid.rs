//! Turns each parallel loop and each nest that the host would run into a `kernel.launch`.
//!
//! ```text
//! structured.nest (%i < 4096) {                 kernel.launch %block to 4, %thread to 256 {
//!   buffer.store f(buffer.load %x[%i]), ...  =>   %four = buffer.load %x[%block * 1024 + %thread * 4] as vector<4xf32>
//! }                                               ... }
//! ```
//!
//! Products and transposes go through shared memory. A reduction with few results is made in two launches, of which the
//! first leaves partial results. It expects what `place-on-device` leaves.

use terrace_core::pass::Target;
use terrace_core::{Affine, Attribute, Body, Builder, Op, Result, Value};
use terrace_dialects::buffer::{Alloc, Reshape, Store};
use terrace_dialects::kernel::{self, Launch, Shared};
use terrace_dialects::scan::Parallel;
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::reductions::{Work, on_first};
use super::storage::padded_bytes;
use super::team::Team;
use super::{BLOCK, div_rem, inside, launch, power_of_two, products, recurrences, transposes};
use crate::cost::{estimate, machine};
use crate::schedule::linear::Kernel;
use crate::schedule::nest::{self, delinearize};
use crate::support::{only_if, when};
use crate::{Options, Pass, PassOption, stages};

pub(crate) static MAP_TO_GRID: Pass =
    Pass::on_functions("map-to-grid", "Turns nests and parallel loops into launches of blocks of threads", run)
        .takes(&stages::BUFFERS)
        .leaves(&stages::SCHEDULED)
        .with_options(&[PassOption::flag(
            "reassociate",
            true,
            "Whether floats may be regrouped, and so tensor cores be used",
        )]);

/// The threads in a block of lone threads. An estimate: with only two warps, few instances still spread over many
/// multiprocessors.
const LONE_BLOCK: i64 = 64;
/// The fewest terms that a thread takes of a reduction that is made in two launches. An estimate: with fewer, the
/// partial results cost as much as the terms.
const MIN_SHARE: i64 = 4;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let is_on_host =
        |body: &Body, op: Op| !body.is_erased(op) && !body.ancestors(op).any(|around| body.is::<Launch>(around));
    for op in body.walk().into_iter().filter(|_| kernel::threads(body).is_none()).collect::<Vec<_>>() {
        if let Some(instances) = body.cast::<Parallel>(op).filter(|_| is_on_host(body, op)) {
            if !products::attention::launch_group(body, instances, options.target())? {
                launch_instances(body, instances, options)?;
            }
        } else if let Some(nest) = body.cast::<Nest>(op).filter(|_| is_on_host(body, op)) {
            launch_nest(body, nest, options, true)?;
        }
    }
    Ok(())
}

fn launch_instances(body: &mut Body, instances: Parallel, options: &Options) -> Result<()> {
    let reassociate = options.flag("reassociate");
    if recurrences::launch(body, instances, reassociate, options.target()) {
        body.erase(instances);
        return Ok(());
    }
    let (count, region) = (instances.count(body).swap_remove(0), instances.region(body));
    let threads = body.attribute(instances.op(), kernel::THREADS).and_then(Attribute::as_int).unwrap_or(1);
    if threads != 1 && !(threads.count_ones() == 1 && (kernel::WARP..=kernel::MAX_THREADS).contains(&threads)) {
        return Err(body.error(instances, "a team is one thread, or a power of two from a warp to a block"));
    }
    let b = &mut Builder::before(body, instances);
    let per_block = if threads == 1 && count != 1 { LONE_BLOCK } else { 1 };
    let (blocks, mut outcome) = (index::ceil_div(b, &count, per_block), Ok(()));
    launch(b, blocks, threads * per_block, |b, block, thread| {
        let (instance, thread) = if threads == 1 { (block * per_block + thread, 0.into()) } else { (block, thread) };
        let is_inside = inside(b, &instance, &count, per_block);
        when(b, is_inside, &[], |b| {
            outcome = Team { thread, threads, reassociate }.share(b, region, options.target().shared_bytes);
            let instance = index::value(b, &instance);
            b.clone_block(region, &[instance])
        });
    });
    body.erase(instances);
    outcome
}

fn launch_nest(body: &mut Body, nest: Nest, options: &Options, may_split: bool) -> Result<()> {
    let reassociate = options.flag("reassociate");
    let target = options.target();
    if products::launch(body, nest, reassociate, target)? {
        return Ok(());
    }
    let kernel = Kernel::new(body, nest)?.merged(body);
    let b = &mut Builder::before(body, nest);
    let work = Work::new(b, &kernel, reassociate);
    let mut second = None;
    let results = estimate(&work.kept_sizes()).max(1);
    let sharers = (machine::busy_threads(target) / results).min(work.terms() / MIN_SHARE);
    if kernel.outputs.is_empty() {
        if !transposes::launch(b, &kernel, target) {
            launch_map(b, target, &work);
        }
    } else if work.functions.is_none() || (!work.is_along_rows() && (sharers < 4 || !may_split) && results >= BLOCK) {
        launch_groups(b, target, &work, 1);
    } else if !work.is_along_rows() && may_split && sharers >= 4 {
        second = Some(launch_columns(b, target, &work, sharers));
    } else if sharers >= BLOCK / 2
        && work.row_types(b, BLOCK).into_iter().filter_map(padded_bytes).sum::<i64>() <= target.shared_bytes
    {
        second = launch_rows(b, &work, if may_split { (sharers / BLOCK).max(1) } else { 1 });
    } else {
        launch_groups(b, target, &work, work.group(kernel::WARP));
    }
    body.erase(nest);
    second.map_or(Ok(()), |second| launch_nest(body, second, options, false))
}

/// Launches a thread for each position below `count`. `fill` also gets whether the thread has one.
pub(super) fn launch_threads(
    b: &mut Builder,
    target: &Target,
    count: &Affine,
    fill: impl FnOnce(&mut Builder, Affine, Option<Value>),
) {
    // Smaller blocks spread a modest number of threads over more multiprocessors.
    let threads = power_of_two(estimate([count]) / (2 * target.multiprocessors), LONE_BLOCK, BLOCK);
    let threads = if count.as_constant().is_some() { threads } else { BLOCK };
    let blocks = index::ceil_div(b, count, threads);
    launch(b, blocks, threads, |b, block, thread| {
        let position = block * threads + thread;
        let is_inside = inside(b, &position, count, threads);
        fill(b, position, is_inside);
    });
}

fn launch_map(b: &mut Builder, target: &Target, work: &Work) {
    let vectors = work.vectors(b, true);
    let count = index::product(b, &vectors.1);
    launch_threads(b, target, &count, |b, position, is_inside| {
        only_if(b, is_inside, |b| work.map(b, &vectors, &position));
    });
}

/// Gives each result to a group of threads within a warp.
fn launch_groups(b: &mut Builder, target: &Target, work: &Work, group: i64) {
    let count = index::product(b, &work.kept_sizes()) * group;
    launch_threads(b, target, &count, |b, position, is_inside| {
        let (position, lane) = div_rem(b, &position, group);
        work.reduce(b, &position, is_inside, &lane, group);
    });
}

/// Gives each result to some blocks. If they are several, it returns the nest that combines what they leave.
fn launch_rows(b: &mut Builder, work: &Work, pieces: i64) -> Option<Nest> {
    let partials = (pieces > 1).then(|| Partials::new(b, work, pieces));
    let blocks = index::product(b, &work.kept_sizes()) * pieces;
    launch(b, blocks, BLOCK, |b, block, thread| {
        let (position, piece) = div_rem(b, &block, pieces);
        let index = delinearize(b, &position, &work.kept_sizes());
        let sums = work.reduce_share(b, &index, &(piece.clone() * BLOCK + &thread), pieces * BLOCK);
        let rows = Vec::from_iter(work.row_types(b, BLOCK).into_iter().map(|ty| Shared::build(b, ty)));
        let sums = work.across_block(b, sums, &thread, &rows);
        on_first(b, &thread, |b| match &partials {
            Some(partials) => partials.store(b, &index, piece, &sums),
            None => work.finish(b, &index, &sums),
        });
    });
    partials.map(|partials| partials.total(b))
}

/// Gives neighbouring results to neighbouring threads, `pieces` times over. Returns the nest that combines the pieces.
fn launch_columns(b: &mut Builder, target: &Target, work: &Work, pieces: i64) -> Nest {
    let partials = Partials::new(b, work, pieces);
    let sizes = [vec![pieces.into()], work.kept_sizes()].concat();
    let count = index::product(b, &sizes);
    launch_threads(b, target, &count, |b, position, is_inside| {
        only_if(b, is_inside, |b| {
            let mut index = delinearize(b, &position, &sizes);
            let piece = index.remove(0);
            let sums = work.reduce_share(b, &index, &piece, pieces);
            partials.store(b, &index, piece, &sums);
        });
    });
    partials.total(b)
}

/// What the first of two launches leaves of each reduction: a row of pieces for each result.
struct Partials<'a> {
    work: &'a Work<'a>,
    buffers: Vec<Value>,
    sizes: Vec<Affine>,
}

impl<'a> Partials<'a> {
    fn new(b: &mut Builder, work: &'a Work, pieces: i64) -> Self {
        let sizes = [work.kept_sizes(), vec![pieces.into()]].concat();
        let alloc = |&init: &Value| {
            let buffer = Alloc::of(b, &sizes, b.ty(init).element());
            super::place::mark(b, buffer);
            buffer
        };
        Self { work, buffers: work.kernel.space.inits.iter().map(alloc).collect(), sizes }
    }

    fn store(&self, b: &mut Builder, index: &[Affine], piece: Affine, sums: &[Value]) {
        let index = [index, &[piece]].concat();
        self.buffers.iter().zip(sums).for_each(|(&buffer, &sum)| _ = Store::build(b, sum, buffer, &index));
    }

    /// The nest that combines the pieces into the first one's outputs.
    fn total(&self, b: &mut Builder) -> Nest {
        let whole = self.work.kernel.nest;
        // Dimensions that were merged are spelled out again, as the outputs have them.
        let mut sizes = shape::pick(&whole.sizes(b), &whole.space(b).kept());
        let along = sizes.len();
        sizes.extend(self.sizes.last().cloned());
        let views: Vec<_> = self.buffers.iter().map(|&buffer| Reshape::build(b, buffer, &sizes)).collect();
        let functions = self.work.functions.as_deref().expect("the terms may be regrouped");
        nest::combine_partials(b, whole, &views, &sizes, along, functions)
    }
}
