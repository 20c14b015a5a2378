//! The micro-kernel: strips of rows times a panel of columns, summed in registers.
//!
//! The rows are read through a table of offsets along the depth. That costs one scalar load for a dozen
//! multiply-adds, and lets one kernel read packed rows, plain matrices and the windows of a convolution.

use std::ptr::NonNull;

use super::pack::is_contiguous;
use super::prefetch::Prefetch;
use crate::simd::Simd;

/// The most rows in a tile. Six rows of two vectors take twelve of AVX2's sixteen registers.
pub(super) const TILE_ROWS: usize = 6;

/// Rows of the left input, and the rows of the output that they yield.
pub(super) struct Rows<'a, T> {
    pub(super) lhs: *const T,
    /// The offset from `lhs` of each row, and from there of each step.
    pub(super) starts: &'a [isize],
    pub(super) depth: &'a [isize],
    /// The offset of each row in the output.
    pub(super) out: &'a [isize],
    /// Whether the output already holds the sum over earlier steps.
    pub(super) accumulate: bool,
}

/// Columns of the right input, adjacent and readable as whole vectors.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a, T> {
    pub(super) rhs: *const T,
    /// The distance between the steps of the depth.
    pub(super) step: isize,
    /// Where the first strip leaves a packed copy, for the others to read.
    pub(super) copy: Option<NonNull<T>>,
    pub(super) out: *mut T,
    /// The offset of each column within a row of the output. At most `TILE_VECTORS` vectors of them.
    pub(super) columns: &'a [isize],
}

/// Multiplies `rows` by `panel`, into the output, and meanwhile fetches `ahead`.
#[inline(always)]
pub(super) unsafe fn multiply<V: Simd>(rows: &Rows<V::Scalar>, panel: &Panel<V::Scalar>, ahead: &mut Prefetch) {
    // SAFETY: each kernel has as many vectors as the panel.
    unsafe {
        match panel.columns.len().div_ceil(V::LANES) {
            4 if const { V::TILE_VECTORS >= 4 } => strips::<V, 4>(rows, panel, ahead),
            3 if const { V::TILE_VECTORS >= 3 } => strips::<V, 3>(rows, panel, ahead),
            2 => strips::<V, 2>(rows, panel, ahead),
            _ => strips::<V, 1>(rows, panel, ahead),
        }
    }
}

#[inline(always)]
unsafe fn strips<V: Simd, const VECTORS: usize>(
    rows: &Rows<V::Scalar>,
    panel: &Panel<V::Scalar>,
    ahead: &mut Prefetch,
) {
    // SAFETY: the strips cover the rows once, and the copy is whole before it is read.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                let mut tile =
                    Tile::<V, VECTORS> { rows, panel: *panel, is_dense: is_contiguous(panel.columns), ahead: *ahead };
                let mut first = 0;
                if let Some(copy) = panel.copy {
                    first += tile.run::<TILE_ROWS, true>(0);
                    (tile.panel.rhs, tile.panel.step) = (copy.as_ptr(), (VECTORS * V::LANES) as isize);
                }
                loop {
                    first += match rows.starts.len() - first {
                        0 => break,
                        1 | 2 => tile.run::<2, false>(first),
                        // Two strips of four keep more sums in flight than one of six and one of two.
                        3 | 4 | 7 | 8 => tile.run::<4, false>(first),
                        _ => tile.run::<TILE_ROWS, false>(first),
                    };
                }
                *ahead = tile.ahead;
            },
        );
    }
}

struct Tile<'a, V: Simd, const VECTORS: usize> {
    rows: &'a Rows<'a, V::Scalar>,
    panel: Panel<'a, V::Scalar>,
    /// Whether the columns are adjacent in the output.
    is_dense: bool,
    ahead: Prefetch,
}

impl<V: Simd, const VECTORS: usize> Tile<'_, V, VECTORS> {
    /// Computes up to `ROWS` rows from `first` on, and returns how many.
    #[inline(always)]
    unsafe fn run<const ROWS: usize, const COPIES: bool>(&mut self, first: usize) -> usize {
        let count = ROWS.min(self.rows.starts.len() - first);
        let mut lhs = [self.rows.lhs; ROWS];
        for (row, lhs) in lhs.iter_mut().enumerate() {
            *lhs = lhs.wrapping_offset(self.rows.starts[first + row.min(count - 1)]);
        }
        // SAFETY: a spare row repeats the last, and is not stored.
        unsafe {
            let sums = self.product::<ROWS, COPIES>(lhs);
            self.store(sums, &self.rows.out[first..][..count]);
        }
        count
    }

    #[inline(always)]
    unsafe fn product<const ROWS: usize, const COPIES: bool>(
        &mut self,
        lhs: [*const V::Scalar; ROWS],
    ) -> [[V; VECTORS]; ROWS] {
        let (mut at, mut depth) = (self.panel.rhs, self.rows.depth);
        let mut copy = self.panel.copy.unwrap_or(NonNull::dangling());
        // SAFETY: reads the rows and the panel's vectors at each step of the depth, for which the copy has room.
        unsafe {
            let mut sums = [[V::zero(); VECTORS]; ROWS];
            while !depth.is_empty() {
                let steps;
                (steps, depth) = depth.split_at(self.ahead.advance::<V>().min(depth.len()));
                for &step in steps {
                    let mut rhs = [V::zero(); VECTORS];
                    for (index, vector) in rhs.iter_mut().enumerate() {
                        *vector = V::load(at.add(index * V::LANES));
                        if COPIES {
                            vector.store(copy.as_ptr());
                            copy = copy.add(V::LANES);
                        }
                    }
                    for (sums, row) in sums.iter_mut().zip(&lhs) {
                        let lhs = V::splat(*row.offset(step));
                        for (sum, &rhs) in sums.iter_mut().zip(&rhs) {
                            *sum = lhs.mul_add(rhs, *sum);
                        }
                    }
                    at = at.wrapping_offset(self.panel.step);
                }
            }
            sums
        }
    }

    /// Writes the panel's columns of the rows at `offsets` in the output.
    #[inline(always)]
    unsafe fn store<const ROWS: usize>(&self, sums: [[V; VECTORS]; ROWS], offsets: &[isize]) {
        let (Panel { out, columns, .. }, accumulate) = (self.panel, self.rows.accumulate);
        // SAFETY: the caller vouches for those elements.
        unsafe {
            if !self.is_dense {
                // A copy, or taking the address would keep the sums in memory all along.
                let spilled = sums;
                return scatter(spilled.as_flattened(), VECTORS, out, offsets, columns, accumulate);
            }
            for (row, sums) in sums.iter().enumerate() {
                if let Some(&offset) = offsets.get(row) {
                    let start = out.offset(offset + columns[0]);
                    for (index, &sum) in sums.iter().enumerate() {
                        let count = if index + 1 == VECTORS { columns.len() - index * V::LANES } else { V::LANES };
                        store_lanes(sum, start.add(index * V::LANES), count, accumulate);
                    }
                }
            }
        }
    }
}

/// Stores a tile whose columns are anywhere. `sums` has `vectors` entries for each of `rows`.
#[inline(never)]
unsafe fn scatter<V: Simd>(
    sums: &[V],
    vectors: usize,
    out: *mut V::Scalar,
    rows: &[isize],
    columns: &[isize],
    accumulate: bool,
) {
    // SAFETY: writes `columns` of `rows`, as vectors only where they are adjacent.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                for (index, columns) in columns.chunks(V::LANES).enumerate() {
                    let is_dense = is_contiguous(columns);
                    for (row, offset) in rows.iter().enumerate() {
                        let sum = sums[row * vectors + index];
                        if is_dense {
                            store_lanes(sum, out.offset(offset + columns[0]), columns.len(), accumulate);
                            continue;
                        }
                        for (column, &sum) in columns.iter().zip(&sum.to_array()) {
                            let out = out.offset(offset + column);
                            *out = if accumulate { *out + sum } else { sum };
                        }
                    }
                }
            },
        );
    }
}

/// Stores the first `count` lanes of `sum`, or adds them to what is there.
#[inline(always)]
pub(super) unsafe fn store_lanes<V: Simd>(sum: V, out: *mut V::Scalar, count: usize, accumulate: bool) {
    // SAFETY: the caller vouches for `count` elements at `out`.
    unsafe {
        if count == V::LANES {
            if accumulate { V::load(out).add(sum) } else { sum }.store(out);
        } else {
            if accumulate { V::load_first(out, count).add(sum) } else { sum }.store_first(out, count);
        }
    }
}
