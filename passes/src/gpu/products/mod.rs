//! Launches a sum of products as a matrix product, tiled through shared memory and registers.
//!
//! It takes any [`Product`], so a factor may be any function of what the nest loads. A block makes one tile of the
//! result. An elementwise nest that follows is its epilogue, and takes the sums straight from the registers. If the tiles
//! are too few, several blocks share the depth of each, and a second launch adds up what they leave.

pub(super) mod attention;
mod matrices;
mod multiply;
mod panels;
mod pieces;
mod plan;
mod results;
mod tile;

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Result, Value};
use terrace_dialects::graph::Function;
use terrace_dialects::scan::For;
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use self::matrices::{BATCH, COLUMNS, DEPTH, Matrices, ROWS, SIDES, axes, half_factors};
use self::multiply::Multiplier;
use self::panels::{Panel, Reader};
use self::pieces::Pieces;
use self::plan::{Plan, Problem, divided};
use self::results::{Epilogue, Output};
use crate::cost::points;
use crate::rounding::Totals;
use crate::schedule::linear::Kernel;
use crate::schedule::nest::delinearize;
use crate::schedule::product::{Product, Role};

/// The fewest rows, and columns, that repay tiles. An estimate: half of the smallest tile.
const MIN_LINES: i64 = plan::MIN_SIDE / 2;
/// The fewest terms that repay tiles. An estimate: half of the smallest panel.
const MIN_DEPTH: i64 = 4;
/// The terms in a block of a deep sum. An estimate: whole panels, and no more than the CPU's kernels add in a row.
const BLOCK_DEPTH: i64 = 256;

pub(super) fn is_tiled(body: &Body, nest: Nest) -> bool {
    tiled_product(body, nest).is_some()
}

/// The product that a nest is, if it is large enough for tiles.
fn tiled_product(body: &Body, nest: Nest) -> Option<Product> {
    let mut product = Product::of(body, nest).filter(|it| !body.ty(it.factors[0]).element().is_half())?;
    // Neighbouring threads take neighbouring columns, so those must be the result's last dimension.
    if product.dimensions(&[Role::Rows]).last() > product.dimensions(&[Role::Columns]).last() {
        product.commute();
    }
    let is_wide = [Role::Rows, Role::Columns].iter().all(|&side| product.extent(&[side]) >= MIN_LINES);
    (is_wide && product.extent(&[Role::Depth]) >= MIN_DEPTH).then_some(product)
}

/// Returns whether the nest is a product. If so it is gone, and so is its epilogue.
pub(super) fn launch(body: &mut Body, nest: Nest, reassociate: bool, target: &Target) -> Result<bool> {
    let Some(mut product) = tiled_product(body, nest) else { return Ok(false) };
    let mut epilogue = Epilogue::after(body, nest.op(), nest)?;
    if let Some((last, stores)) = epilogue.as_ref().and_then(|it| Some((it.transposes_to()?, it.stores))) {
        // The columns must be the last dimension of what is stored.
        if !stores && axes(&product)[ROWS].last() == Some(&last) { product.commute() } else { epilogue = None }
    }
    let halves = half_factors(body, &product).filter(|_| reassociate && target.has_matrix_instructions);
    let factors = halves.unwrap_or(product.factors);
    let problem = problem(body, &product, factors, reassociate);
    let plan = problem.plan(target);
    let kernel = Kernel::new(body, nest)?;

    let last = epilogue.as_ref().map_or(nest, |epilogue| epilogue.kernel.nest);
    let location = body.location(nest.op()).clone();
    let b = &mut Builder::before(body, last);
    let b = &mut b.located(location);
    let matrices = Matrices::new(b, &kernel, factors, axes(&product));
    let batch = product.dimensions(BATCH);
    let pieces = (plan.pieces > 1).then(|| {
        let padded = |side: usize| divided(problem.extents[side], plan.tile.sides[side]) * plan.tile.sides[side];
        let element = b.ty(product.factors[0]).element();
        Pieces::new(b, [plan.pieces, problem.batch, padded(ROWS), padded(COLUMNS)], element)
    });

    let tiles = SIDES.map(|side| index::ceil_div(b, &matrices.extents[side], plan.tile.sides[side]));
    let counts = [&[plan.pieces.into(), index::product(b, &shape::pick(&product.sizes, &batch))], &tiles[..]].concat();
    let blocks = index::product(b, &counts);
    super::launch(b, blocks, plan.tile.threads(), |b, block, thread| {
        let [piece, in_batch, place @ ..] = &delinearize(b, &block, &counts)[..] else {
            unreachable!("there are four")
        };
        let corner = SIDES.map(|side| place[side].clone() * plan.tile.sides[side]);
        let matrices = &matrices.in_batch(b, &batch, in_batch);
        let sums = sum_piece(b, matrices, plan, &corner, piece, &thread);
        let sums = plan.tile.gather(b, &thread, sums);
        match &pieces {
            Some(pieces) => pieces.store(b, piece, in_batch, &corner, &sums),
            None => Output { matrices, epilogue: epilogue.as_ref() }.finish_tile(b, plan.tile, &corner, &sums),
        }
    });
    pieces.inspect(|pieces| pieces.add_up(b, &matrices, &batch, epilogue.as_ref()));
    body.erase(nest);
    epilogue.into_iter().for_each(|epilogue| body.erase(epilogue.kernel.nest));
    Ok(true)
}

fn problem(body: &Body, product: &Product, factors: [Value; 2], reassociate: bool) -> Problem {
    let element = body.ty(factors[0]).element();
    let is_static = |roles: &[Role]| points(&shape::pick(&product.sizes, &product.dimensions(roles))).is_some();
    let may_regroup = reassociate || !element.is_float();
    Problem {
        element,
        batch: product.extent(BATCH),
        extents: [Role::Rows, Role::Columns, Role::Depth].map(|role| product.extent(&[role])),
        has_static_depth: is_static(&[Role::Depth]),
        may_regroup,
        may_split: may_regroup && is_static(Role::KEPT),
    }
}

/// A thread's sums of the tile at a corner, over one piece of the depth.
fn sum_piece(
    b: &mut Builder,
    matrices: &Matrices,
    Plan { tile, pieces, is_blocked }: Plan,
    corner: &[Affine; 2],
    piece: &Affine,
    thread: &Affine,
) -> Vec<Value> {
    let readers = SIDES.map(|side| Reader::new(b, matrices, tile, side));
    let panels = readers.each_ref().map(|reader| Panel::sharing(b, tile, [reader.layout()])[0]);
    let multiplier = Multiplier { tile, panels, thread: thread.clone() };
    let zeros = vec![matrices.kernel.space.inits[0]; tile.sums_per_thread()];

    let depth = &matrices.extents[DEPTH];
    let mut bounds = [0.into(), depth.clone()];
    if pieces > 1 {
        let length = index::ceil_div(b, depth, pieces * tile.depth) * tile.depth;
        let first = index::mul(b, piece, &length);
        bounds = [first.clone(), index::min(b, &(first + length), depth)];
    }
    if !is_blocked {
        return multiplier.sum(b, &readers, corner, bounds, &zeros);
    }
    let additions = vec![Function::Add; zeros.len()];
    let totals = Totals(&additions);
    let start = totals.start(b, &zeros);
    totals.finish(For::with(b, bounds.clone(), BLOCK_DEPTH, &start, |b, first, state| {
        let end = index::min(b, &(Affine::from(first) + BLOCK_DEPTH), &bounds[1]);
        let sums = multiplier.sum(b, &readers, corner, [first.into(), end], &zeros);
        totals.add(b, state, &sums)
    }))
}
