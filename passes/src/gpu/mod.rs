//! From nests on buffers to kernels for a GPU.
//!
//! Work is cut into independent *instances*, the steps of a `scan.parallel`. A *team* runs each: one thread, or a block
//! whose threads all compute the scalars and share out the nests. A large nest that stands alone has the whole grid.

mod cells;
mod grid;
mod guards;
mod indexing;
mod instance_loops;
mod instances;
mod merge;
mod mirrors;
mod outline;
mod place;
mod points;
mod products;
mod recurrences;
mod reductions;
mod scratch;
mod storage;
mod team;
mod transfers;
mod transposes;
mod unbatch;
mod widen;

use terrace_core::{Affine, Body, Builder, Op, Traits, Type, Value};
use terrace_dialects::graph::Predicate;
use terrace_dialects::index;
use terrace_dialects::kernel::Launch;
use terrace_dialects::scan;

pub(crate) use self::grid::MAP_TO_GRID;
pub(crate) use self::guards::GUARD_KERNELS;
pub(crate) use self::indexing::{LAUNCH_INDEXING, has_grid, scatters_on_grid, sorts_by_digits, sorts_on_grid};
pub(crate) use self::instances::FIND_INSTANCES;
pub(crate) use self::merge::MERGE_LAUNCHES;
pub(crate) use self::mirrors::MIRROR_PORTS;
pub(crate) use self::outline::OUTLINE_KERNELS;
pub(crate) use self::place::PLACE_ON_DEVICE;
pub(crate) use self::products::attention::GROUP_ATTENTION;
pub(crate) use self::unbatch::{UNBATCH, threads_of_instance};
pub(crate) use self::widen::WIDEN_ACCESSES;

/// The threads of an ordinary block. An estimate: eight warps, which is the customary choice.
const BLOCK: i64 = 256;
/// The most points that a nest may have for one block to run it at each step of a loop. An estimate: 128 for each
/// thread, which take about as long as a launch.
pub(crate) const MAX_TEAM_POINTS: i64 = 1 << 15;
/// The most elements that a tensor may have for one thread to compute it. An estimate: as many `f64` as it has room for.
const MAX_THREAD_ELEMENTS: i64 = 64;
/// The most terms of those elements. An estimate: the product of two such matrices.
const MAX_THREAD_POINTS: i64 = 512;

/// The least power of two that is at least `count`, kept between two others.
fn power_of_two(count: i64, least: i64, most: i64) -> i64 {
    (count.clamp(least, most) as u64).next_power_of_two() as i64
}

/// Some ops, and all that they hold.
fn with_nested(body: &Body, ops: &[Op]) -> Vec<Op> {
    ops.iter().flat_map(|&op| body.with_nested(op)).collect()
}

/// The quotient and the remainder of a number that is not negative.
fn div_rem(b: &mut Builder, number: &Affine, divisor: i64) -> (Affine, Affine) {
    let quotient = index::div(b, number, divisor);
    (quotient.clone(), number.clone() - quotient * divisor)
}

/// Makes a launch whose body `fill` builds from the indices of the block and the thread.
fn launch(b: &mut Builder, blocks: Affine, threads: i64, fill: impl FnOnce(&mut Builder, Affine, Affine)) {
    let region = b.region(&[Type::index(); 2], |b, indices| {
        fill(b, indices[0].into(), indices[1].into());
        scan::Yield::build(b, &[]);
    });
    Launch::build(b, &[blocks], threads, region);
}

/// Whether a position is below a count, unless that is certain because positions come in `granule`s that divide it.
fn inside(b: &mut Builder, position: &Affine, count: &Affine, granule: i64) -> Option<Value> {
    count
        .as_constant()
        .is_none_or(|count| count % granule != 0)
        .then(|| index::compare(b, Predicate::Lt, position, count))
}

/// The ops after a nest, but for those that it may move past because they touch no memory.
fn work_after(body: &Body, nest: impl Into<Op>) -> impl Iterator<Item = Op> {
    body.following(nest.into())
        .filter(|&op| !body.blocks(op).is_empty() || !body.has_only_effects(op, Traits::ALLOCATES))
}
