//! Makes one kernel of two products and the nests between them, so that the first one's result is never stored.
//!
//! ```text
//! nest: %s[%i, %j] = sum(%q[%i, %d] * %k[%j, %d])
//! nest: %m[%i] = max(f(%s[%i, %j]))                       scan.parallel %once to 1 attributes {kernel.attention} {
//! nest: %l[%i] = sum(exp(f(%s[%i, %j]) - %m[%i]))    =>     the same nests
//! nest: %o[%i, %e] = sum(g(%s, %m, %l) * %v[%j, %e])      }
//! ```
//!
//! Attention is the usual case, but any [`Chain`] will do. The pass only groups the nests, which keeps other passes from
//! cutting them up. `map-to-grid` then gives each block some rows, whose scores it computes as often as it needs them.
//! That regroups sums, so the pass is left out under strict floating point.

mod chain;
mod elements;
mod softmax;
mod sweeps;
mod tables;

use terrace_core::pass::Target;
use terrace_core::{Attribute, Body, Builder, Result, Traits, Type, Value};
use terrace_dialects::buffer::Dim;
use terrace_dialects::scan::{self, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use self::chain::Chain;
use self::sweeps::{Sweeper, Tiles};
use super::matrices::{BATCH, COLUMNS, Matrices, ROWS, SIDES, axes, half_factors};
use super::plan::{MAX_PLAIN_DEPTH, MIN_SIDE, depths, divided, fits_registers, fits_shared_memory};
use super::results::{Epilogue, Output};
use super::tile::{FRAGMENT, Tile};
use crate::cost::points;
use crate::gpu::place::{fits_one_block, is_placed};
use crate::gpu::{launch, power_of_two};
use crate::schedule::linear::Kernel;
use crate::schedule::nest::delinearize;
use crate::schedule::product::Role;
use crate::{Options, Pass, stages};

pub(crate) static GROUP_ATTENTION: Pass = Pass::on_functions(
    "group-attention",
    "Groups two products and the row-wise nests between them into one kernel",
    run,
)
.takes(&stages::BUFFERS);

/// The attribute of a `scan.parallel` that holds a chain.
const ATTENTION: &str = "kernel.attention";

/// The most rows and keys in a tile of scores, and the most warps that share those rows. An estimate: the scores and the
/// results then leave registers for several blocks.
const MAX_SIDE: i64 = 64;
const MAX_WARPS: i64 = 4;
/// Scores are *large* if a row of them is so many times as long as a row of the result. An estimate of where storing them
/// costs more than computing them again.
const LARGE: i64 = 8;
/// The most keys that blocks go through if they are too few to fill the GPU. An estimate: that takes about as long as the
/// launches that are saved.
const MAX_KEYS_OF_FEW_BLOCKS: i64 = 512;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    if is_placed(body) {
        return Ok(());
    }
    for first in body.find::<Nest>() {
        let is_free = !body.is_erased(first.op()) && !body.ancestors(first.op()).any(|op| body.is::<Parallel>(op));
        let Some(chain) = is_free.then(|| Chain::starting_at(body, first)).flatten() else { continue };
        let end = chain.links[chain.last()].nest.op();
        if !repays(body, &chain, options.target()) {
            continue;
        }
        if chain.kept(body, end).is_none() {
            body.remark(first, || "the scores of this attention are stored: they are needed outside it".to_owned());
        } else {
            tables::recompute(body, &chain);
            let b = &mut Builder::before(body, end);
            let region = b.new_block(&[Type::index()]);
            let group = Parallel::build(b, &[1.into()], region);
            b.set_attribute(group.op(), ATTENTION, Attribute::Unit);
            let b = &mut b.moved_to_end(region);
            chain.links.iter().for_each(|link| b.insert(link.nest.op()));
            scan::Yield::build(b, &[]);
        }
    }
    Ok(())
}

/// Whether a chain can be one kernel, and should be.
fn repays(body: &Body, chain: &Chain, target: &Target) -> bool {
    let [scores, weighing] = &chain.products;
    let Some(tiles) = tiles(body, chain, target) else { return false };
    let mut sizes = scores.sizes.iter().chain(&weighing.sizes).flat_map(|size| size.terms());
    if !sizes.all(|term| is_known_to_host(body, term.0)) || is_left_to_one_block(body, chain) {
        return false;
    }
    let (keys, width) = (weighing.extent(&[Role::Depth]), weighing.extent(&[Role::Columns]));
    let across = divided(width, tiles.results.sides[COLUMNS]);
    let blocks = blocks(chain, tiles.scores.sides[ROWS]).saturating_mul(across);
    let is_busy = blocks >= target.multiprocessors / 4 || keys <= MAX_KEYS_OF_FEW_BLOCKS;
    // Each tile of the result's columns computes the scores anew.
    let saves_launches = across <= 2 && !chain.reductions(body).is_empty();
    is_busy && (saves_launches || (across <= 4 && keys / LARGE >= width))
}

/// Whether a chain is so small that one block runs it anyway, perhaps with a loop around it.
fn is_left_to_one_block(body: &Body, chain: &Chain) -> bool {
    let first = chain.links[0].nest.op();
    body.ancestors(first).any(|op| (op == first || body.has(op, Traits::REPEATS)) && fits_one_block(body, op))
}

/// Whether a size follows from those of buffers alone.
fn is_known_to_host(body: &Body, size: Value) -> bool {
    let Some(op) = body.definer(size) else { return body.is_argument(size) };
    let is_arithmetic = body.is_pure(op) && body.blocks(op).is_empty();
    body.is::<Dim>(op) || (is_arithmetic && body.operands(op).iter().all(|&operand| is_known_to_host(body, operand)))
}

/// About how many tiles with so many rows there are in the batch.
fn blocks(chain: &Chain, rows: i64) -> i64 {
    let scores = &chain.products[0];
    scores.extent(BATCH).saturating_mul(divided(scores.extent(&[Role::Rows]), rows))
}

/// The factors of both products. They are halves only if all are, since both tiles must be shared out alike.
fn factors(body: &Body, chain: &Chain, target: &Target) -> [[Value; 2]; 2] {
    match chain.products.each_ref().map(|product| half_factors(body, product)) {
        [Some(first), Some(second)] if target.has_matrix_instructions && body.ty(first[0]) == body.ty(second[0]) => {
            [first, second]
        }
        _ => chain.products.each_ref().map(|product| product.factors),
    }
}

/// The most rows that still give most multiprocessors a block, and then the most columns that fit.
fn tiles(body: &Body, chain: &Chain, target: &Target) -> Option<Tiles> {
    let [scores, weighing] = &chain.products;
    let [element, other] = factors(body, chain, target).map(|factors| body.ty(factors[0]).element());
    if !element.is_float() || element != other {
        return None;
    }
    let downwards = |extent: i64, most: i64| {
        (MIN_SIDE.ilog2()..=power_of_two(extent, MIN_SIDE, most).ilog2()).rev().map(|bits| 1 << bits)
    };
    let fills = |&rows: &i64| rows == MIN_SIDE || blocks(chain, rows) >= target.multiprocessors * 3 / 4;
    let keys = power_of_two(scores.extent(&[Role::Columns]), MIN_SIDE, MAX_SIDE);
    let is_blocked = points([&scores.sizes[chain.key]]).is_none_or(|keys| keys > MAX_PLAIN_DEPTH);

    let fitting = |rows: i64, columns: i64| {
        let warps = [if element.is_half() { rows / FRAGMENT } else { MAX_WARPS }, 1];
        let tile = |columns: i64, depth: i64| Tile { element, sides: [rows, columns], warps, depth };
        let pairs = depths(element, keys).flat_map(|second| {
            depths(element, scores.extent(&[Role::Depth])).map(move |first| [tile(keys, first), tile(columns, second)])
        });
        // Each thread must have whole runs of the keys in each panel of weights.
        let mut pairs = pairs.filter(|[first, second]| second.depth >= first.lanes(COLUMNS) * first.run(COLUMNS));
        pairs.find(|pair| fits_registers(pair, is_blocked, target) && fits_shared_memory(pair, target))
    };
    let [scores, results] = downwards(scores.extent(&[Role::Rows]), MAX_SIDE).filter(fills).find_map(|rows| {
        downwards(weighing.extent(&[Role::Columns]), 1 << target.tile_side.ilog2())
            .find_map(|columns| fitting(rows, columns))
    })?;
    Some(Tiles { scores, results, is_blocked })
}

/// Returns whether a parallel loop is a group that the pass has made. If so it is gone, and so is its epilogue.
pub(in crate::gpu) fn launch_group(body: &mut Body, group: Parallel, target: &Target) -> Result<bool> {
    if body.attribute(group.op(), ATTENTION).is_none() {
        return Ok(false);
    }
    let region = group.region(body);
    let nests: Vec<Nest> = body.ops(region).filter_map(|op| body.cast(op)).collect();
    let is_whole = |chain: &Chain| chain.links.len() == nests.len() && group.count(body) == [1];
    let chain = nests.first().and_then(|&first| Chain::starting_at(body, first)).filter(is_whole);
    let parts = chain.as_ref().and_then(|it| Some((it, it.kept(body, group.op())?, tiles(body, it, target)?)));
    let Some((chain, kept, tiles)) = parts.filter(|_| !body.is_used(body.arguments(region)[0])) else {
        return Err(body.error(group, "these nests are not a group that `group-attention` makes for this target"));
    };
    let factors = factors(body, chain, target);
    let epilogue = Epilogue::after(body, group.op(), nests[chain.last()])?.filter(|it| it.transposes_to().is_none());
    let kernels = nests.iter().map(|&nest| Kernel::new(body, nest)).collect::<Result<Vec<_>>>()?;
    // These are views, and loads of scalars that other kernels have left.
    let mut prelude = body.op_list(region);
    prelude.retain(|&op| !body.is::<Nest>(op) && !body.has(op, Traits::TERMINATOR));

    let last = epilogue.as_ref().map_or(group.op(), |epilogue| epilogue.kernel.nest.op());
    let location = body.location(nests[0].op()).clone();
    let b = &mut Builder::before(body, last);
    let b = &mut b.located(location);
    // The second product goes through its batch and its rows in the order of the first.
    let [scores, weighing] = &chain.products;
    let in_second = |first: &[usize]| Vec::from_iter(first.iter().filter_map(|&d| chain.links[chain.last()].along(d)));
    let (first_axes, mut second_axes) = (axes(scores), axes(weighing));
    second_axes[ROWS] = in_second(&first_axes[ROWS]);
    let batch = scores.dimensions(BATCH);
    let first = Matrices::new(b, &kernels[0], factors[0], first_axes);
    let second = Matrices::new(b, &kernels[chain.last()], factors[1], second_axes);

    let [down, across] = SIDES.map(|side| index::ceil_div(b, &second.extents[side], tiles.results.sides[side]));
    let counts = [index::product(b, &shape::pick(&scores.sizes, &batch)), down, across];
    let blocks = index::product(b, &counts);
    launch(b, blocks, tiles.scores.threads(), |b, block, thread| {
        prelude.iter().for_each(|&op| b.insert(op));
        let place = delinearize(b, &block, &counts);
        let corner = SIDES.map(|side| place[1 + side].clone() * tiles.results.sides[side]);
        let matrices = [first.in_batch(b, &batch, &place[0]), second.in_batch(b, &in_second(&batch), &place[0])];
        let mut sweeper = Sweeper::new(b, chain, &kernels, &matrices, tiles, corner.clone(), thread.clone());
        let sums = sweeper.run(b);
        if !kept.is_empty() {
            sweeper.store(b, &kept);
        }
        let sums = tiles.results.gather(b, &thread, sums);
        Output { matrices: &matrices[1], epilogue: epilogue.as_ref() }.finish_tile(b, tiles.results, &corner, &sums);
    });
    body.erase(group);
    epilogue.into_iter().for_each(|epilogue| body.erase(epilogue.kernel.nest));
    Ok(true)
}
