//! Chooses the tiles for a group that starts with a matrix product or convolution, for `tile`.
//!
//! What follows the kernel, such as a bias, an activation or a softmax, then runs on each tile while it is in the cache.
//! A kernel packs its factors anew for each tile, so a tile must have many rows and many columns. Where that gains
//! little, there is no epilogue: the runtime then shares the product out itself, knowing its sizes and the threads.

use terrace_core::Affine;

use super::tile::{divisor_near, estimate};

/// The most elements of a product in a tile: what half of an L2 cache holds of `f32`.
const MAX_TILE: i64 = 1 << 16;
/// Tiles shrink as far as this, to give the threads [`ENOUGH_TILES`].
const MIN_TILE: i64 = 1 << 14;
const ENOUGH_TILES: i64 = 16;
/// The columns of a tile, and the granule in which they are cut. Fewer than twice as many are not cut.
const COLUMNS: (i64, i64) = (128, 32);
/// Beside sums of this many terms, another pass over a result of up to [`CACHED_RESULT`] elements costs little.
const LONG_SUM: i64 = 256;
const CACHED_RESULT: i64 = 1 << 21;
/// The most products in a tile that may turn out to be the only one: some tens of microseconds' worth.
const MAX_LONE_WORK: i64 = 1 << 22;
/// The fewest rows, and columns, that repay packing.
const MIN_REUSE: i64 = 96;

/// The result of a kernel.
pub(super) struct Product<'a> {
    /// The result's sizes, and then those that are summed over.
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

    fn terms(&self) -> i64 {
        estimate(&self.sizes[self.factors.len()..])
    }

    /// How many dynamic dimensions of the result `wanted` accepts.
    fn dynamic(&self, wanted: impl Fn([bool; 2]) -> bool) -> usize {
        self.factors
            .iter()
            .zip(self.sizes)
            .filter(|&(&factors, size)| wanted(factors) && size.as_constant().is_none())
            .count()
    }

    fn suits(&self, tile: &[i64]) -> bool {
        let is_across_batch = self.factors.last() == Some(&[true, true]);
        let has_reuse = |side: [bool; 2]| {
            let [part, whole] = [tile, &[]].map(|tile| self.extent(tile, |factors| factors == side));
            // Of two dynamic dimensions the inner one may be short, and a tile does not reach across the outer.
            (whole > 1 || is_across_batch)
                && part >= whole.min(MIN_REUSE)
                && self.dynamic(|factors| factors == side) < 2
        };
        let elements = self.extent(tile, |_| true);
        let leaves_threads_idle = self.dynamic(|_| true) > 0 && elements.saturating_mul(self.terms()) > MAX_LONE_WORK;
        has_reuse([true, false]) && has_reuse([false, true]) && elements <= 2 * MAX_TILE && !leaves_threads_idle
    }
}

/// The size of a tile along each of the first `depth` dimensions, if one suits all the products.
pub(super) fn tile_sizes(products: &[Product], depth: usize) -> Option<Vec<i64>> {
    let first = products.first()?;
    let total = first.extent(&[], |_| true);
    // A smaller result is still in the cache when the kernel ends.
    if total < MIN_TILE * ENOUGH_TILES / 2 || (total <= CACHED_RESULT && first.terms() >= LONG_SUM) {
        return None;
    }
    let columns = *first.factors.last()?;
    // Few rows should make one tile, rather than several that are too small for a thread each.
    let is_column = |factors: [bool; 2]| factors == columns;
    let (width, has_any_rows) = (first.extent(&[], is_column), first.dynamic(|_| true) > 0);
    let is_whole = first.dynamic(is_column) == 0 && (has_any_rows || width < 2 * COLUMNS.0);
    let least = if is_whole && has_any_rows { width.saturating_mul(MIN_REUSE).max(MIN_TILE) } else { MIN_TILE };
    let budget = (total / ENOUGH_TILES).max(least).min(MAX_TILE);
    let mut tile = vec![1; depth];
    for d in (0..depth).rev() {
        let (room, granule) = match is_column(first.factors[d]) {
            true if is_whole => (budget / first.extent(&tile, |_| true), COLUMNS.1),
            true => (COLUMNS.0 / first.extent(&tile, is_column), COLUMNS.1),
            false => (budget / first.extent(&tile, |_| true), 1),
        };
        tile[d] = divisor_near(&first.sizes[d], room.max(1), granule);
    }
    products.iter().all(|product| product.suits(&tile)).then_some(tile)
}
