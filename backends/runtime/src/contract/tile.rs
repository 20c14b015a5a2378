//! The micro-kernel: a strip of rows times a panel of columns, summed in registers.
//!
//! Both inputs are read through a table of offsets along the depth. That costs two scalar loads for a dozen
//! multiply-adds, and lets one kernel read packed panels, plain matrices and the windows of a convolution.

use super::pack::is_contiguous;
use crate::simd::Simd;

/// The most rows in a tile.
pub(super) const TILE_ROWS: usize = 6;

/// Rows of the left input, and the rows of the output that they yield.
pub(super) struct Strip<'a, T> {
    pub(super) rows: usize,
    /// Entries beyond `rows` repeat one before them.
    pub(super) lhs: [*const T; TILE_ROWS],
    pub(super) out: [*mut T; TILE_ROWS],
    /// The offset from `lhs` of each step.
    pub(super) depth: &'a [isize],
    /// Whether the output already holds the sum over earlier steps.
    pub(super) accumulate: bool,
}

/// Columns of the right input, adjacent and readable as whole vectors.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a, T> {
    pub(super) rhs: *const T,
    /// The offset from `rhs` of each step.
    pub(super) depth: &'a [isize],
    /// The offset of each column within a row of the output. At most `TILE_VECTORS` vectors of them.
    pub(super) out: &'a [isize],
    /// Whether `out` is whole vectors of adjacent elements.
    pub(super) dense: bool,
}

/// Multiplies `strip` by `panel`, into the output.
#[inline(always)]
pub(super) unsafe fn multiply<V: Simd>(strip: &Strip<V::Scalar>, panel: &Panel<V::Scalar>) {
    // SAFETY: each kernel has as many vectors as the panel.
    unsafe {
        match panel.out.len().div_ceil(V::LANES) {
            4 if const { V::TILE_VECTORS >= 4 } => multiply_vectors::<V, 4>(strip, panel),
            3 if const { V::TILE_VECTORS >= 3 } => multiply_vectors::<V, 3>(strip, panel),
            2 => multiply_vectors::<V, 2>(strip, panel),
            _ => multiply_vectors::<V, 1>(strip, panel),
        }
    }
}

#[inline(always)]
unsafe fn multiply_vectors<V: Simd, const VECTORS: usize>(strip: &Strip<V::Scalar>, panel: &Panel<V::Scalar>) {
    // SAFETY: a kernel's spare row reads a repeated row, and is not stored.
    unsafe {
        match strip.rows {
            ..=2 => kernel::<V, 2, VECTORS>(strip, panel),
            3..=4 => kernel::<V, 4, VECTORS>(strip, panel),
            5.. => kernel::<V, TILE_ROWS, VECTORS>(strip, panel),
        }
    }
}

#[inline(always)]
unsafe fn kernel<V: Simd, const ROWS: usize, const VECTORS: usize>(strip: &Strip<V::Scalar>, panel: &Panel<V::Scalar>) {
    // SAFETY: the caller's promises, passed on.
    unsafe {
        V::enable(
            #[inline(always)]
            move || store(product::<V, ROWS, VECTORS>(strip, panel), strip, panel),
        );
    }
}

#[inline(always)]
unsafe fn product<V: Simd, const ROWS: usize, const VECTORS: usize>(
    strip: &Strip<V::Scalar>,
    panel: &Panel<V::Scalar>,
) -> [[V; VECTORS]; ROWS] {
    // SAFETY: reads the strip's rows and the panel's vectors at each step of the depth.
    unsafe {
        let mut sums = [[V::zero(); VECTORS]; ROWS];
        for (&lhs_step, &rhs_step) in strip.depth.iter().zip(panel.depth) {
            let mut rhs = [V::zero(); VECTORS];
            for (index, vector) in rhs.iter_mut().enumerate() {
                *vector = V::load(panel.rhs.offset(rhs_step).add(index * V::LANES));
            }
            for (sums, row) in sums.iter_mut().zip(&strip.lhs) {
                let lhs = V::splat(*row.offset(lhs_step));
                for (sum, &rhs) in sums.iter_mut().zip(&rhs) {
                    *sum = lhs.mul_add(rhs, *sum);
                }
            }
        }
        sums
    }
}

#[inline(always)]
unsafe fn store<V: Simd, const ROWS: usize, const VECTORS: usize>(
    sums: [[V; VECTORS]; ROWS],
    strip: &Strip<V::Scalar>,
    panel: &Panel<V::Scalar>,
) {
    // SAFETY: writes the panel's columns of the strip's rows.
    unsafe {
        if !panel.dense {
            // A copy, or taking the address would keep the sums in memory all along.
            let spilled = sums;
            return scatter(spilled.as_flattened(), VECTORS, strip, panel.out);
        }
        let (rows, column, accumulate) = (strip.rows, panel.out[0], strip.accumulate);
        for (row, sums) in sums.iter().enumerate() {
            if row < rows {
                let out = strip.out[row].offset(column);
                for (index, &sum) in sums.iter().enumerate() {
                    store_vector(sum, out.add(index * V::LANES), accumulate);
                }
            }
        }
    }
}

/// Stores a tile whose columns are anywhere. `sums` has `vectors` entries for each row.
#[inline(never)]
unsafe fn scatter<V: Simd>(sums: &[V], vectors: usize, strip: &Strip<V::Scalar>, columns: &[isize]) {
    // SAFETY: writes `columns` of the strip's rows, as vectors only where they are whole and adjacent.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                for (index, columns) in columns.chunks(V::LANES).enumerate() {
                    let dense = columns.len() == V::LANES && is_contiguous(columns);
                    for (row, out) in strip.out[..strip.rows].iter().enumerate() {
                        let sum = sums[row * vectors + index];
                        if dense {
                            store_vector(sum, out.offset(columns[0]), strip.accumulate);
                            continue;
                        }
                        for (&column, &sum) in columns.iter().zip(&sum.to_array()) {
                            let out = out.offset(column);
                            *out = if strip.accumulate { *out + sum } else { sum };
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn store_vector<V: Simd>(sum: V, out: *mut V::Scalar, accumulate: bool) {
    // SAFETY: the caller vouches for a vector at `out`.
    unsafe { if accumulate { V::load(out).add(sum) } else { sum }.store(out) }
}
