//! Chooses the tiles for a group that starts with a matrix product or convolution, for `tile`.
//!
//! What follows the kernel, such as a bias, an activation or a softmax, then runs on each tile while it is in the cache.
//! A kernel packs its factors anew for each tile, so a tile must have many rows and many columns.

use terrace_core::Affine;

use super::tile::{divisor_near, estimate};

/// The most elements of a product in a tile: what half of an L2 cache holds of `f32`.
const MAX_TILE: i64 = 1 << 16;
/// Tiles shrink as far as this, to give the threads [`ENOUGH_TILES`].
const MIN_TILE: i64 = 1 << 14;
const ENOUGH_TILES: i64 = 16;
/// The columns of a tile, and the granule in which they are cut.
const COLUMNS: (i64, i64) = (128, 32);
/// The fewest rows, and columns, that repay packing.
const MIN_REUSE: i64 = 96;

/// The result of a kernel.
pub(super) struct Product<'a> {
    pub(super) sizes: &'a [Affine],
    /// For each dimension, whether each factor moves along it.
    pub(super) factors: &'a [[bool; 2]],
}

impl Product<'_> {
    /// The elements along the dimensions that `wanted` accepts, when the leading ones are cut to `tile`.
    fn extent(&self, tile: &[i64], wanted: impl Fn([bool; 2]) -> bool) -> i64 {
        let size = |d: usize| tile.get(d).copied().unwrap_or_else(|| estimate(&self.sizes[d..=d]));
        (0..self.factors.len()).filter(|&d| wanted(self.factors[d])).map(size).fold(1, i64::saturating_mul)
    }

    fn suits(&self, tile: &[i64]) -> bool {
        let has_reuse = |side: [bool; 2]| {
            let [part, whole] = [tile, &[]].map(|tile| self.extent(tile, |factors| factors == side));
            whole > 1 && part >= whole.min(MIN_REUSE)
        };
        has_reuse([true, false]) && has_reuse([false, true]) && self.extent(tile, |_| true) <= 2 * MAX_TILE
    }
}

/// The size of a tile along each of the first `depth` dimensions, if one suits all the products.
pub(super) fn tile_sizes(products: &[Product], depth: usize) -> Option<Vec<i64>> {
    let first = products.first()?;
    let total = first.extent(&[], |_| true);
    // A smaller result is still in the cache when the kernel ends, and the runtime shares it out better.
    if total < MIN_TILE * ENOUGH_TILES / 2 {
        return None;
    }
    let (budget, columns) = ((total / ENOUGH_TILES).clamp(MIN_TILE, MAX_TILE), *first.factors.last()?);
    let mut tile = vec![1; depth];
    for d in (0..depth).rev() {
        let (room, granule) = match first.factors[d] == columns {
            true => (COLUMNS.0 / first.extent(&tile, |factors| factors == columns), COLUMNS.1),
            false => (budget / first.extent(&tile, |_| true), 1),
        };
        tile[d] = divisor_near(&first.sizes[d], room.max(1), granule);
    }
    products.iter().all(|product| product.suits(&tile)).then_some(tile)
}
