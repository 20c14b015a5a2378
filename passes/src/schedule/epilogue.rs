//! Chooses the tiles for a group that starts with a matrix product or convolution, for `tile`.
//!
//! What follows the kernel, such as a bias, an activation or a softmax, then runs on each tile while it is in the cache.
//! A kernel packs its factors anew for each tile, so a tile must have many rows and many columns. Where that gains
//! little, there is no epilogue: the runtime then shares the product out itself, knowing its sizes and the threads.

use terrace_core::pass::Target;

use super::product::{Product, Role};
use super::tile::divisor_near;
use crate::cost::{self, machine};

/// The tiles that a product should give. An estimate: they keep a desktop's cores busy, however many this host has.
const ENOUGH_TILES: i64 = 16;
/// To give that many, tiles shrink to this part of what the cache holds. An estimate: 128 rows of 128 columns are left.
const MOST_SHRINKING: i64 = 4;
/// The columns of a tile. Fewer than twice as many are not cut. An estimate: two of the kernels' widest panels.
const COLUMNS: i64 = 128;
/// Columns are cut at multiples of this, which are whole vectors of any width that the kernels have.
const COLUMN_GRANULE: i64 = 32;
/// Beside sums of this many terms, another pass over a result in the cache costs little. An estimate: a few percent.
const LONG_SUM: i64 = 256;
/// The most products in a tile that may turn out to be the only one. An estimate: some tens of microseconds' worth.
const MAX_LONE_WORK: i64 = 1 << 22;
/// The fewest rows, and columns, that repay packing. An estimate: sixteen of the kernels' tiles of six rows.
const MIN_REUSE: i64 = 96;
/// The rows of a tile whose weights are resident. An estimate: two strips, of which the second reads from the L1 cache.
const RESIDENT_ROWS: i64 = 8;

/// The size of a tile along each of the first `depth` dimensions, if one suits all the products.
pub(super) fn tile_sizes(products: &[&Product], depth: usize, target: &Target) -> Option<Vec<i64>> {
    let first = products.first()?;
    if let Some(tile) = resident_tile(products, depth) {
        return Some(tile);
    }
    let max_tile = machine::product_tile_elements(target);
    let min_tile = max_tile / MOST_SHRINKING;
    let total = extent_in(first, &[], Role::KEPT);
    let is_small = total < min_tile * ENOUGH_TILES / 2;
    let is_cheap_to_reread = total <= machine::cached_elements(target) && first.extent(&[Role::Depth]) >= LONG_SUM;
    if is_small || is_cheap_to_reread {
        return None;
    }

    let columns = [innermost_role(first)?];
    let width = first.extent(&columns);
    // A dynamic number of rows may be few. Those should make one tile, rather than several that are too small.
    let has_dynamic_rows = dynamic_count(first, Role::KEPT) > 0;
    let keeps_rows_whole = dynamic_count(first, &columns) == 0 && (has_dynamic_rows || width < 2 * COLUMNS);
    let least_rows = if keeps_rows_whole && has_dynamic_rows { MIN_REUSE } else { 0 };
    let budget = (total / ENOUGH_TILES).max(min_tile).max(width.saturating_mul(least_rows)).min(max_tile);

    let mut tile = vec![1; depth];
    for d in (0..depth).rev() {
        let is_column = first.roles[d] == columns[0];
        let room = if is_column && !keeps_rows_whole {
            COLUMNS / extent_in(first, &tile, &columns)
        } else {
            budget / extent_in(first, &tile, Role::KEPT)
        };
        tile[d] = divisor_near(&first.sizes[d], room.max(1), if is_column { COLUMN_GRANULE } else { 1 });
    }
    products.iter().all(|product| suits(product, &tile, max_tile)).then_some(tile)
}

/// Weights that are packed and in the cache need no reuse. So a few rows of a recurrence's step make a tile, and the step
/// forks its threads only once.
fn resident_tile(products: &[&Product], depth: usize) -> Option<Vec<i64>> {
    let is_plain = |product: &&Product| {
        let is_matrix = matches!(
            product.roles[..],
            [Role::Rows, Role::Columns, Role::Depth] | [Role::Columns, Role::Rows, Role::Depth]
        );
        is_matrix
            && product.has_resident_weights
            && product.sizes[0].as_constant().is_none_or(|rows| rows >= 2 * RESIDENT_ROWS)
    };
    (depth > 0 && products.iter().all(is_plain)).then(|| vec![RESIDENT_ROWS])
}

fn suits(product: &Product, tile: &[i64], max_tile: i64) -> bool {
    let is_across_batch = innermost_role(product) == Some(Role::Batch);
    let has_reuse = |side: &[Role]| {
        let whole = product.extent(side);
        let repays_packing = extent_in(product, tile, side) >= whole.min(MIN_REUSE);
        // Of two dynamic dimensions the inner one may be short, and a tile does not reach across the outer.
        (whole > 1 || is_across_batch) && repays_packing && dynamic_count(product, side) < 2
    };
    let elements = extent_in(product, tile, Role::KEPT);
    let work = elements.saturating_mul(product.extent(&[Role::Depth]));
    let leaves_threads_idle = dynamic_count(product, Role::KEPT) > 0 && work > MAX_LONE_WORK;
    has_reuse(&[Role::Rows]) && has_reuse(&[Role::Columns]) && elements <= 2 * max_tile && !leaves_threads_idle
}

/// The role of the result's last dimension.
fn innermost_role(product: &Product) -> Option<Role> {
    product.roles.iter().copied().rfind(|&role| role != Role::Depth)
}

/// The points along the dimensions with some roles, when the leading dimensions are cut to `tile`.
fn extent_in(product: &Product, tile: &[i64], roles: &[Role]) -> i64 {
    let size = |d: usize| tile.get(d).copied().unwrap_or_else(|| cost::low_estimate([&product.sizes[d]]));
    product.dimensions(roles).into_iter().map(size).fold(1, i64::saturating_mul)
}

fn dynamic_count(product: &Product, roles: &[Role]) -> usize {
    product.dimensions(roles).into_iter().filter(|&d| product.sizes[d].as_constant().is_none()).count()
}
